"""`lapse report` with two rules, against decoding the same lines and doing nothing with them."""

from functools import partial

from benchmarks.bench import BARE_DECODE, LAPSE, Bench, in_turns, show


def run(bench: Bench) -> None:
    large, huge = bench.transcript(100), bench.transcript(1000)
    bare, report = in_turns(
        lambda: bench.cost(*BARE_DECODE, large).seconds, lambda: bench.report(large).seconds
    )
    show("report on 100 MB", report, bare, "a bare decode", f", {bench.report(large).mebibytes:.0f} MiB")
    bare, suggesting = in_turns(
        lambda: bench.cost(*BARE_DECODE, large).seconds, lambda: bench.report(large, "--suggest").seconds
    )
    memory = bench.report(large, "--suggest").mebibytes
    show("the same with --suggest", suggesting, bare, "a bare decode", f", {memory:.0f} MiB")
    for choice in ([], ["edited the order total"]):
        bare, why = in_turns(
            lambda: bench.cost(*BARE_DECODE, large).seconds, partial(_seconds, bench, "why", large, *choice)
        )
        show(f"why, {'with a question' if choice else 'listing corrections'}", why, bare, "a bare decode")
    costs = sorted(bench.report(huge) for _ in range(3))
    show("report on 1 GB", costs[1].seconds, report, "100 MB", f", {costs[1].mebibytes:.0f} MiB")


def _seconds(bench: Bench, *arguments: object) -> float:
    return bench.cost(*LAPSE, *arguments).seconds
