"""States a conversation in a few lines, in Claude Code's format."""

import json

from lapse.diagnosis.diagnose import diagnose
from lapse.registry import find_agent
from lapse.rules.judges import text_judge
from lapse.rules.rule import Forbid, Ledger, Rule
from lapse.transcript.loading import load

PROJECT = "/srv/shop"
NO_LOCK = Rule(
    "no-lock",
    "Never use a global lock in checkout",
    scope=("checkout/*.py",),
    topics=("concurrency",),
    forbid=Forbid(code=(r"threading\.Lock",)),
)


class Talk:
    """Each method adds rows and returns the talk. `rows[-1]["uuid"]` names a row to hang others from."""

    def __init__(self):
        self.rows = []
        self._responses = 0
        self._tokens = 5000

    def row(self, **row):
        linked = [earlier for earlier in self.rows if "uuid" in earlier]
        number = len(self.rows) + 1
        common = {
            "parentUuid": linked[-1]["uuid"] if linked else None,
            "uuid": f"u{number}",
            "sessionId": "session-1",
            "cwd": PROJECT,
            "timestamp": f"2026-05-04T10:{number // 60 % 60:02}:{number % 60:02}Z",
        }
        self.rows.append(common | row)
        self._tokens += len(json.dumps(row.get("message", {}).get("content", ""))) // 3
        return self

    def user(self, content, **extra):
        return self.row(type="user", message={"role": "user", "content": content}, **extra)

    def reply(self, *blocks, tokens=None, stop="end_turn", model="scripted", usage=None, **extra):
        """One response, with a row for each block. A string is a text block."""
        self._responses += 1
        usage = usage or {"input_tokens": self._tokens if tokens is None else tokens, "output_tokens": 9}
        for block in blocks:
            content = [{"type": "text", "text": block} if isinstance(block, str) else block]
            message = {"id": f"msg_{self._responses}", "role": "assistant", "model": model}
            self.row(
                type="assistant",
                message=message | {"content": content, "usage": usage, "stop_reason": stop},
                **extra,
            )
            extra = {key: value for key, value in extra.items() if key != "parentUuid"}
        return self

    def result(self, call_id, text, is_error=False, **extra):
        return self.user(
            [{"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}], **extra
        )

    def call(self, tool, result="ok", is_error=False, **arguments):
        """A turn that calls one tool, and its result."""
        call_id = f"call_{len(self.rows) + 1}"
        return self.reply(use(call_id, tool, **arguments), stop="tool_use").result(call_id, result, is_error)

    def write(self, path, content):
        return self.call("Write", file_path=f"{PROJECT}/{path}", content=content)

    def exchange(self, prompt, reply="Done."):
        return self.user(prompt).reply(reply)

    def compact(self, summary, **metadata):
        self._tokens = 5000
        self.row(
            type="system",
            subtype="compact_boundary",
            parentUuid=None,
            compactMetadata={"trigger": "auto"} | metadata,
        )
        return self.user(summary, isCompactSummary=True)

    def text(self):
        return "".join(json.dumps(row) + "\n" for row in self.rows)

    def save(self, folder, name="talk.jsonl"):
        (folder / name).write_text(self.text())
        return folder / name

    def load(self, folder):
        return load(self.save(folder))

    def diagnose(self, folder, *rules):
        return diagnose(self.load(folder), Ledger(None, rules), text_judge())


def use(call_id, tool, **arguments):
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}


def lock_incident():
    """The rule is stated at turn 1, weakened at turn 4, and broken at turn 5."""
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange("List the modules.").exchange("Read the cart.")
    talk.compact("We are reviewing checkout. Be careful with concurrency.").exchange("Any races?")
    return talk.user("Fix the race.").write("checkout/cart.py", "LOCK = threading.Lock()\n").reply("Fixed.")


def texts(context):
    return [entry.text for entry in context]


def session_text(agent_name, entries, folder):
    """The entries as a session file of this agent."""
    agent = find_agent(agent_name)
    return agent.load(agent.writer).session_text(entries, folder)
