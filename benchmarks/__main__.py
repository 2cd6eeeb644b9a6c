"""`python -m benchmarks [NAME ...]`: makes its own inputs in a scratch folder, and prints its figures."""

import platform
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.bench import Bench

BENCHMARKS = (
    "reading",
    "screen",
    "browsing",
    "peers",
    "estimator",
    "judges",
    "suggestions",
    "bisecting",
    "minimizing",
    "recording",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option(
    "--real", multiple=True, type=click.Path(exists=True, path_type=Path), help="A real transcript."
)
def main(names: tuple[str, ...], real: tuple[Path, ...]) -> None:
    """Runs the named benchmarks, or all. Only the estimator's needs real transcripts."""
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    with TemporaryDirectory(prefix="lapse-benchmarks-") as folder:
        bench = Bench(Path(folder), real)
        for name in names or BENCHMARKS:
            print(f"\n{name}")
            import_module(f"benchmarks.{name}").run(bench)


main()
