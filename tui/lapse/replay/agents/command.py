"""The adapter for any agent CLI: a command line with placeholders, which never goes through a shell."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lapse.errors import LapseError
from lapse.replay.agents.base import Launch
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.messages import entries_in
from lapse.transcript.formats.chat.writer import json_lines, plain_messages

_PLACEHOLDER = re.compile(r"\{(history|task|workspace|prompt)\}")
_INTERPRETER = re.compile(r"python[\d.]*|node|bun|ruby|perl|(ba|z|da)?sh")


class CommandAgent:
    simulated = False

    def __init__(self, command: str) -> None:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise LapseError(f"the agent command cannot be split into words: {str(error).lower()}") from None
        if not words:
            raise LapseError("the agent command is empty")
        self._placeholders = {name for word in words for name in _PLACEHOLDER.findall(word)}
        if not self._placeholders & {"history", "prompt"}:
            words += ["--history", "{history}"]
        self._words = _anchored(words)
        self.name = Path(words[0]).name
        self.description = "`" + " ".join(map(_quoted, self._words)) + "`"

    def prepare(self, history: Sequence[Entry], task: str, scratch: Path, workspace: Path) -> Launch:
        paths = {
            "history": write_history(history, scratch),
            "task": write_text(scratch / "task.md", task),
            "workspace": workspace,
        }
        if "prompt" in self._placeholders:
            paths["prompt"] = write_text(scratch / "prompt.md", _as_prompt(history, task))
        words = (_PLACEHOLDER.sub(lambda match: str(paths[match[1]]), word) for word in self._words)
        return Launch(tuple(words), stdin=paths.get("prompt", paths["task"]))

    def read(self, output: str) -> list[Entry]:
        return read_printed(output)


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


def _anchored(words: list[str]) -> list[str]:
    """Makes the program's path absolute, and an interpreter's script's, as the run starts in the workspace.

    Other relative paths are left to mean the workspace: made absolute, they would be the user's own files.
    """
    program, *arguments = words
    if not _PLACEHOLDER.search(program):
        found = shutil.which(os.path.expanduser(program))  # noqa: PTH111 (Path would drop a leading ./)
        if found is None:
            there = "is not executable" if "/" in program and Path(program).exists() else "was not found"
            raise LapseError(f"the agent command {program!r} {there}")
        program = str(Path(found).absolute())
    if _INTERPRETER.fullmatch(Path(program).name):
        script = next((n for n, word in enumerate(arguments) if not word.startswith("-")), None)
        if script is not None and os.path.isfile(arguments[script]):  # noqa: PTH113 (Path raises if too long)
            arguments[script] = str(Path(arguments[script]).absolute())
    return [program, *arguments]


def _quoted(word: str) -> str:
    return word if _PLACEHOLDER.fullmatch(word) else shlex.quote(word)
