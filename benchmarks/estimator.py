"""The token estimator against recorded usage: what each turn added, as estimated and as billed."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from benchmarks.bench import Bench
from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from lapse.transcript.model import Transcript


def run(bench: Bench) -> None:
    if not bench.real:
        print("  skipped: name transcripts of real models with --real")
    for path in bench.real:
        if steps := list(_steps(load(path))):
            typical = median(abs(estimated / billed - 1) for estimated, billed in steps)
            overall = sum(estimated for estimated, _ in steps) / sum(billed for _, billed in steps) - 1
            print(f"  {path.name}: {len(steps)} turns, median error {typical:.0%}, in sum {overall:+.0%}")


def _steps(transcript: Transcript) -> Iterator[tuple[int, int]]:
    """Turns with reasoning are left out, since what is billed for it is not what the log shows."""
    for thread in transcript.threads:
        for before, after in pairwise(thread.turns):
            left, came = after.context.changes_from(before.context)
            billed = after.recorded_tokens - before.recorded_tokens
            if billed > 0 and not (left or before.estimated or any(e.kind is Kind.REASONING for e in came)):
                yield sum(entry.tokens for entry in came), billed
