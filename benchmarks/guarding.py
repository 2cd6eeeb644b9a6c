"""A call of the guard's hook, with 50 rules and a transcript of 100 MB, against a small Python script."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import Bench, in_turns, show
from lapse.guard.installing import hook_command
from lapse.registry import built_in_agents

SMALL_SCRIPT = [sys.executable, "-I", "-S", "-c", "import argparse, json, pathlib, subprocess"]
_ROUNDS = 21
_CALLS = {
    "a harmless call": ("ls -l src", False),
    "a call that is denied": ("rm folder-7/a.py", True),
    "a call that needs the user's last message": ("git push", True),
    "a call that needs what was run before": ("git commit -m Done", True),
}


def run(bench: Bench) -> None:
    rules: list[object] = [
        {"text": "Do not push", "forbid": {"commands": [r"\bgit push\b"]}, "unless": "approved"},
        {"text": "Test first", "require": {"command": "make check", "before": "git commit"}},
    ]
    for n in range(16):
        rules += [
            {"text": f"Leave folder {n} alone", "forbid": {"paths": [f"folder-{n}/**"]}},
            {"text": f"Never run tool {n}", "forbid": {"commands": [rf"\btool-{n}\b"]}},
            {"text": f"Never call f{n}", "scope": [f"src/m{n}/*.py"], "forbid": {"code": [rf"\bf{n}\("]}},
        ]
    ledger, environment = bench.folder / "fifty.yaml", bench.environment()
    ledger.write_text(json.dumps({"rules": rules}))
    hook = hook_command(built_in_agents()[0], ledger, Path(inputs.PROJECT))
    common = {
        "hook_event_name": "PreToolUse",
        "cwd": inputs.PROJECT,
        "transcript_path": str(bench.transcript(100)),
    }

    def seconds(command: list[str], payload: object = None, *, is_denied: bool = False) -> float:
        began = time.perf_counter()
        printed = subprocess.check_output(command, input=json.dumps(payload), env=environment, text=True)
        if ('"deny"' in printed) != is_denied or "systemMessage" in printed:
            raise SystemExit(f"the hook answered {printed!r}")
        return time.perf_counter() - began

    for work, (command, is_denied) in _CALLS.items():
        payload = common | {"tool_name": "Bash", "tool_input": {"command": command}}
        measures = partial(seconds, SMALL_SCRIPT), partial(seconds, hook, payload, is_denied=is_denied)
        small, call = in_turns(*measures, rounds=_ROUNDS)
        show(work, call, small, "a small script")
