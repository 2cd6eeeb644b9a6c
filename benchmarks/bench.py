"""The scratch folder that benchmarks share, and how a command is timed in it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple

from benchmarks import inputs

LAPSE = (sys.executable, "-m", "lapse")
BARE_DECODE = (
    sys.executable,
    "-c",
    "import json, sys\nfor path in sys.argv[1:]:\n for line in open(path, 'rb'): json.loads(line)",
)
ROUNDS = 5


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    cpu_seconds: float
    """Of the command and its workers. Other work on the machine moves it less."""


class Bench:
    def __init__(self, folder: Path, real: Sequence[Path], labelled: Path | None) -> None:
        self.folder, self.real, self.labelled = folder, real, labelled
        self.ledger = folder / "rules.yaml"
        self.ledger.write_text(inputs.LEDGER)

    def transcript(self, megabytes: float) -> Path:
        path = self.folder / f"{megabytes}-mb.jsonl"
        if not path.exists():
            inputs.write_session(path, size=int(megabytes * 1e6))
        return path

    def fresh_home(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def environment(self, home: Path | None = None) -> dict[str, str]:
        """With a new home, no cache helps and no agent's folder is seen."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(home or self.fresh_home()),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }

    def cost(self, *command: object, home: Path | None = None, statuses: Container[int] = (0,)) -> Cost:
        environment, began = self.environment(home), time.perf_counter()
        words = [str(word) for word in command]
        with (self.folder / "errors").open("w+") as errors:
            process = subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
            errors.seek(0)
            complaint = errors.read()
        if process.returncode not in statuses or "Traceback" in complaint:
            raise SystemExit(f"{words[0]} failed with status {process.returncode}:\n{complaint}")
        mebibytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Cost(seconds, mebibytes, usage.ru_utime + usage.ru_stime)

    def report(self, path: Path, *more: str) -> Cost:
        options = ("--ledger", self.ledger, "--judge", "text", "--json", *more)
        return self.cost(*LAPSE, "report", path, *options, statuses=(0, 1))


def in_turns(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """The median of each measure. They take turns, so that a busy moment slows them alike."""
    return [median(column) for column in zip(*([m() for m in measures] for _ in range(rounds)), strict=True)]


def show(work: str, seconds: float, baseline: float, of: str, more: str = "") -> None:
    print(f"  {work}: {seconds / baseline:.2f} × {of} ({seconds:.3f} s against {baseline:.3f} s){more}")
