"""Many sessions: the first rows, a scan with and without a cache, and a search.

LAPSE_BENCHMARK_SESSIONS sets how many, for a quick look. The targets are for 2,000, which total 2 GB.
"""

import json
import os
import random
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import BARE_DECODE, LAPSE, Bench, Cost, in_turns, show
from benchmarks.terminal import empty_app_seconds, on_terminal

_SESSIONS = int(os.environ.get("LAPSE_BENCHMARK_SESSIONS", "2000"))
_MEAN_BYTES = 1_000_000
_PROJECTS = 20
_PHRASE = "the refund queue stalls"
_RARE_WORDS = "stalls queue refund"
_COMMON_WORDS = "retry cart price"
_ONE_HIT_IN = 100
_ROUNDS = 3


def run(bench: Bench) -> None:
    folder = bench.folder / "sessions"
    files = _write_sessions(bench, folder)
    print(f"  {len(files):,} sessions, {sum(file.stat().st_size for file in files) / 1e9:.2f} GB")
    warm_home = bench.fresh_home()
    _scan(bench, folder, files, warm_home)
    _search(bench, folder)
    _first_rows(bench, folder, warm_home)
    shutil.rmtree(folder)


def _write_sessions(bench: Bench, folder: Path) -> list[Path]:
    """Most are small and a few are large, as real ones are. Each project has a ledger."""
    chance = random.Random(0)
    shares = [chance.lognormvariate(0, 1) for _ in range(_SESSIONS)]
    scale, files = _MEAN_BYTES * _SESSIONS / sum(shares), []
    for number, share in enumerate(shares):
        project = folder / f"-srv-project-{number % _PROJECTS}"
        project.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bench.ledger, project / "lapse.yaml")
        files.append(project / f"{uuid.UUID(int=chance.getrandbits(128))}.jsonl")
        inputs.write_session(files[-1], size=int(share * scale), seed=number)
        if number % _ONE_HIT_IN == 0:
            _append_prompt(files[-1], f"Find out why {_PHRASE}.")
    return files


def _append_prompt(file: Path, text: str) -> None:
    last = json.loads(file.read_bytes().splitlines()[-1])
    message = {"role": "user", "content": text}
    with file.open("a") as out:
        print(
            json.dumps({"parentUuid": last["uuid"], "uuid": "last", "type": "user", "message": message}),
            file=out,
        )


def _scan(bench: Bench, folder: Path, files: list[Path], warm_home: Path) -> None:
    mebibytes = _scan_memory(bench, folder, warm_home)
    scan = partial(bench.cost, *LAPSE, "scan", folder, "--json", statuses=(0, 1))
    bare, cold = _middles(lambda: bench.cost(*BARE_DECODE, *files), scan)
    _compare(
        "a scan with no cache", cold, bare, "bare json.loads", f", {mebibytes:.0f} MiB over all processes"
    )
    warm, totals = _middles(lambda: scan(home=warm_home), lambda: scan("--by", "day", home=warm_home))
    _compare("a scan with a warm cache", warm, cold, "that scan")
    _compare("the totals by day, with a warm cache", totals, cold, "that scan")
    if not shutil.which("ccusage"):
        print("  ccusage: not installed, so skipped")
        return
    home = bench.fresh_home()
    (home / ".claude").mkdir()
    (home / ".claude/projects").symlink_to(folder)
    theirs, totals = _middles(
        lambda: bench.cost("ccusage", "claude", "daily", "--offline", "--json", home=home),
        lambda: scan("--by", "day", home=warm_home),
    )
    _compare("the totals by day, with a warm cache", totals, theirs, "ccusage")


def _middles(*measures: Callable[[], Cost]) -> list[Cost]:
    """Returns the middle round of each measure. They take turns, so that a busy moment slows them alike."""
    rounds = [[measure() for measure in measures] for _ in range(_ROUNDS)]
    return [sorted(costs)[_ROUNDS // 2] for costs in zip(*rounds, strict=True)]


def _compare(work: str, ours: Cost, theirs: Cost, of: str, more: str = "") -> None:
    cpu = f", {ours.cpu_seconds / theirs.cpu_seconds:.2f} × its CPU time"
    show(work, ours.seconds, theirs.seconds, of, cpu + more)


def _scan_memory(bench: Bench, folder: Path, home: Path) -> float:
    """The peak of the resident memory of Lapse and its workers together. It also fills the cache."""
    peak, command = 0, [*LAPSE, "scan", str(folder), "--json"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=bench.environment(home), stdout=quiet, stderr=quiet) as scan:
        while scan.poll() is None:
            table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
            rows = [[int(number) for number in line.split()] for line in table.splitlines()]
            peak = max(peak, sum(kibibytes for *family, kibibytes in rows if scan.pid in family))
            time.sleep(0.05)
    return peak / 1024


def _search(bench: Bench, folder: Path) -> None:
    def grep(text: str) -> float:
        # With its output at /dev/null, GNU grep would stop at the first hit.
        with (bench.folder / "hits").open("wb") as hits:
            began = time.perf_counter()
            subprocess.run(["grep", "-rF", text, folder], stdout=hits, check=True, env=bench.environment())
            return time.perf_counter() - began

    def search(*arguments: str) -> float:
        return bench.cost(*LAPSE, "search", *arguments, folder, statuses=(1,)).seconds

    for_phrase, for_word, phrase, rare, common = in_turns(
        lambda: grep(_PHRASE),
        lambda: grep(_RARE_WORDS.split()[0]),
        lambda: search(_PHRASE),
        lambda: search("--words", _RARE_WORDS),
        lambda: search("--words", _COMMON_WORDS),
        rounds=_ROUNDS,
    )
    show(f"a phrase that one session in {_ONE_HIT_IN} holds", phrase, for_phrase, "grep -rF")
    for work, seconds in (
        ("the same by three words", rare),
        ("three words that every session holds", common),
    ):
        show(
            work,
            seconds,
            for_phrase,
            "grep -rF for the phrase",
            f", {seconds / for_word:.2f} × for one rare word",
        )


def _first_rows(bench: Bench, folder: Path, warm_home: Path) -> None:
    def first_rows(home: Path | None) -> float:
        with on_terminal(bench.environment(home), *LAPSE, folder) as terminal:
            return terminal.until("Claude Code")

    empty, cold, warm = in_turns(
        lambda: empty_app_seconds(bench), lambda: first_rows(None), lambda: first_rows(warm_home)
    )
    show("first rows with no cache", cold, empty, "an empty app")
    show("first rows with a cache", warm, empty, "an empty app")
