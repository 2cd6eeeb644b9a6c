"""The hook: `python -m lapse.guard AGENT [--event NAME] [--ledger FILE --project FOLDER]`.

Installed guards keep this command line, so it must go on working. It reads the agent's payload on standard
input, answers in the agent's protocol, and exits with 0, since some agents take another status for a denial.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

gc.disable()  # The process lives for a tenth of a second, most of it spent on imports.

from lapse.errors import LapseError  # noqa: E402
from lapse.guard import journal  # noqa: E402
from lapse.guard.deciding import Guard, guard_at  # noqa: E402
from lapse.guard.protocol import OFF_SWITCH, TIMEOUT_SECONDS, Answer, Event, Hooks  # noqa: E402
from lapse.registry import find_agent  # noqa: E402


def main(name: str, *words: str) -> None:
    agent, options = find_agent(name), dict(zip(words[::2], words[1::2], strict=True))
    if agent is None:
        raise SystemExit(f"lapse: no agent is named {name!r}")
    hooks: Hooks = agent.load(agent.hooks)
    event, project = Event(kind="other"), options.get("--project", "")
    # The agent would time out in silence, so the guard gives up first.
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(TIMEOUT_SECONDS // 2)
    try:
        event = hooks.event(_payload(), options.get("--event", ""))
        guard: Guard | None
        if project:
            guard = Guard(agent, hooks, Path(options["--ledger"]), Path(project))
        else:
            guard = guard_at(agent, hooks, Path(event.cwd))
        if guard is None:  # A guard for all projects has nothing to do in one with no ledger.
            return
        project = str(guard.project)
        answer = guard.answer(event)
    except Exception as error:  # noqa: BLE001 (no fault of Lapse's may stop the agent)
        cause = str(error) if isinstance(error, LapseError) else f"{type(error).__name__}: {error}"
        answer = Answer(warning=f"Lapse's guard is not guarding: {cause}")
    signal.alarm(0)
    output = hooks.output(event, answer)
    if output:
        print(json.dumps(output), flush=True)
    if event.kind == "other" and not answer.warning:  # This shows nothing of whether the guard works.
        return
    with suppress(OSError):
        journal.note_heard(agent.name, project or event.cwd, answer.warning)


def _payload() -> dict[str, object]:
    try:
        payload = json.loads(sys.stdin.buffer.read())
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise LapseError("what the agent sent is not a JSON object")
    return payload


def _give_up(*_: object) -> None:
    raise LapseError(f"it took more than {TIMEOUT_SECONDS // 2} seconds")


if os.environ.get(OFF_SWITCH) == "off":
    sys.stdin.buffer.read()  # Or the agent's write would fail.
else:
    main(*sys.argv[1:])
    os._exit(0)  # Tearing the interpreter down would add a tenth to each call.
