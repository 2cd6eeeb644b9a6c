"""A repro's history in an agent's own format, and the command that resumes it."""

import re
from collections.abc import Sequence

from msgspec import Struct

from lapse.errors import LapseError
from lapse.export.repro.manifest import PROJECT, TASK
from lapse.transcript.entry import Entry
from lapse.transcript.formats import format_named
from lapse.transcript.formats.fields import UUID

# Each is run in the project folder. Codex takes no path, and finds a session by the id in its file's name.
_RESUMING = {
    "claude-code": 'claude -p --resume "$PWD/../{file}"',
    "codex": (
        'day="${{CODEX_HOME:-$HOME/.codex}}/sessions/2026/01/01" && mkdir -p "$day" && '
        'cp ../{file} "$day/rollout-2026-01-01T00-00-00-{session}.jsonl" && '
        "codex exec --skip-git-repo-check -s workspace-write resume {session} -"
    ),
    "pi": "pi --fork ../{file} -p",
    "gemini": "gemini --session-file ../{file}",
}
NATIVE_FORMATS = tuple(_RESUMING)
_SESSION_ID = re.compile(UUID)


class NativeSession(Struct, frozen=True):
    agent: str
    file: str
    text: str
    command: str


def check_native_format(name: str) -> None:
    if name not in _RESUMING:
        raise LapseError(f"a repro cannot be written as {name!r}; choose from {', '.join(NATIVE_FORMATS)}")


def native_session(name: str, history: Sequence[Entry], project: str) -> NativeSession:
    chosen, file = format_named(name), f"{name}.jsonl"
    assert chosen.write
    text = chosen.write(history, project)
    session = _SESSION_ID.search(text)
    resume = _RESUMING[name].format(file=file, session=session and session[0])
    return NativeSession(
        chosen.agent, file, text, f"mkdir -p {PROJECT} && cd {PROJECT} && {resume} < ../{TASK}"
    )
