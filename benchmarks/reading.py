"""`lapse report` with two rules, against decoding the same lines and doing nothing with them."""

from benchmarks.bench import BARE_DECODE, Bench, in_turns, show


def run(bench: Bench) -> None:
    large, huge = bench.transcript(100), bench.transcript(1000)
    bare, report = in_turns(
        lambda: bench.cost(*BARE_DECODE, large).seconds, lambda: bench.report(large).seconds
    )
    show("report on 100 MB", report, bare, "a bare decode", f", {bench.report(large).mebibytes:.0f} MiB")
    costs = sorted(bench.report(huge) for _ in range(3))
    show("report on 1 GB", costs[1].seconds, report, "100 MB", f", {costs[1].mebibytes:.0f} MiB")
