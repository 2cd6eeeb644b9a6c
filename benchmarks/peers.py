"""Other tools on the same file, where they are on PATH. Each does a different job from Lapse's report."""

import shutil

from benchmarks.bench import BARE_DECODE, Bench, Cost, in_turns, show


def run(bench: Bench) -> None:
    source = bench.transcript(100)
    bare, report = in_turns(
        lambda: bench.cost(*BARE_DECODE, source).seconds, lambda: bench.report(source).seconds
    )
    show("lapse report", report, bare, "a bare decode")

    def cost(program: str, *arguments: str) -> Cost:
        home = bench.fresh_home()
        session = home / ".claude/projects/-srv-orders/session.jsonl"
        session.parent.mkdir(parents=True)
        session.hardlink_to(source)
        return bench.cost(program, *(word.format(session) for word in arguments), home=home)

    for job, command in {
        "counts tokens": ("ccusage", "session", "--offline", "--json"),
        "writes HTML": ("claude-code-log", "{}"),
    }.items():
        if shutil.which(command[0]):
            middle = sorted(cost(*command) for _ in range(3))[1]
            show(
                f"{command[0]} ({job})",
                middle.seconds,
                bare,
                "a bare decode",
                f", {middle.mebibytes:.0f} MiB",
            )
        else:
            print(f"  {command[0]}: not installed, so skipped")
