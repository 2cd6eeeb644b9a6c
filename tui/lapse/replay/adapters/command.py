"""The adapter for any agent CLI: a command line with placeholders, which never goes through a shell."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lapse.process import fingerprint, run_process, split_command
from lapse.replay.adapters.base import Job, RunOutput
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import plain_messages
from lapse.transcript.jsonl import json_lines
from lapse.transcript.wire.completions import entries_in

_PLACEHOLDER = re.compile(r"\{(history|task|workspace|prompt)\}")


class CommandAdapter:
    simulated = False
    options = ()

    def __init__(self, command: str) -> None:
        words = split_command(command, "agent")
        self._placeholders = {name for word in words for name in _PLACEHOLDER.findall(word)}
        if not self._placeholders & {"history", "prompt"}:
            words += ["--history", "{history}"]
        self._words = words
        self.name = Path(words[0]).name
        self.description = "`" + " ".join(map(_quoted, self._words)) + "`"
        self.key, self.code = fingerprint(words), ""

    def run(self, job: Job) -> RunOutput:
        paths = {
            "history": write_history(job.history, job.scratch),
            "task": write_text(job.scratch / "task.md", job.task),
            "workspace": job.workspace,
        }
        if "prompt" in self._placeholders:
            paths["prompt"] = write_text(job.scratch / "prompt.md", _as_prompt(job.history, job.task))
        words = [_PLACEHOLDER.sub(lambda match: str(paths[match[1]]), word) for word in self._words]
        return run_printing(words, paths.get("prompt", paths["task"]), job)


def run_printing(words: Sequence[str], stdin: Path, job: Job) -> RunOutput:
    """Runs a program whose answer is what it prints."""
    done = run_process(words, folder=job.workspace, stdin=stdin, timeout=job.timeout, stop=job.stop)
    return RunOutput(tuple(read_printed(done.output)), done.output, done.errors, done.failure())


def write_history(history: Sequence[Entry], scratch: Path) -> Path:
    lines = json_lines(plain_messages(history))
    # These three are legal inside a JSON string, but many programs take them for line ends.
    text = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", lines)
    return write_text(scratch / "history.jsonl", text)


def write_text(path: Path, text: str) -> Path:
    path.write_bytes(text.encode("utf-8", "backslashreplace"))
    return path


def read_printed(output: str) -> list[Entry]:
    """The model's part of each line that is a chat message, and all other lines as one reply."""
    entries: list[Entry] = []
    prose = []
    for line in output.split("\n"):
        if message := _message(line):
            entries += (entry for entry in entries_in(message) if entry.kind in FROM_MODEL)
        else:
            prose.append(line)
    entries.append(Entry(Kind.REPLY, "\n".join(prose)))
    return [entry for entry in entries if entry.kind is Kind.CALL or entry.text.strip()]


def _message(line: str) -> dict[str, Any] | None:
    try:
        parsed = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    if isinstance(parsed, dict) and parsed.keys() & {"role", "tool_calls"}:
        return {"role": "assistant"} | parsed
    return None


def _as_prompt(history: Sequence[Entry], task: str) -> str:
    def heading(entry: Entry) -> str:
        return f"{entry.kind}: {entry.name}" if entry.name else entry.kind

    earlier = "".join(f"[{heading(entry)}]\n{entry.text}\n\n" for entry in history)
    return f"This is the conversation so far.\n\n{earlier}[{Kind.PROMPT}]\n{task}\n"


def _quoted(word: str) -> str:
    return word if _PLACEHOLDER.fullmatch(word) else shlex.quote(word)
