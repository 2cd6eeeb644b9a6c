import { execFile } from "node:child_process";

let lastWarning;

// Returns Lapse's answer, or an empty one if there is none. It never throws, since that would deny the call.
async function askLapse(describeEvent, warn) {
  let answer;
  try {
    const event = await describeEvent();
    if (event.kind === "restore") lastWarning = undefined; // One warning for each prompt is enough.
    answer = { ...JSON.parse((await runLapse(JSON.stringify(event))) || "{}") };
  } catch {
    answer = { warning: LAPSE.couldNotRun };
  }
  const isNews = answer.warning && answer.warning !== lastWarning;
  lastWarning = answer.warning;
  try {
    if (isNews) await warn(answer.warning);
  } catch {
    // There is nobody left to tell.
  }
  return answer;
}

function runLapse(input) {
  const [program, ...words] = LAPSE.command;
  const limits = { timeout: LAPSE.timeoutSeconds * 1000, killSignal: "SIGKILL" };
  return new Promise((resolve, reject) => {
    const child = execFile(program, words, limits, (error, output) => (error ? reject(error) : resolve(output)));
    child.stdin.on("error", reject);
    child.stdin.end(input);
  });
}
