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
    "guarding",
    "peers",
    "estimator",
    "judges",
    "suggestions",
    "why",
    "bisecting",
    "minimizing",
    "recording",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option(
    "--real", multiple=True, type=click.Path(exists=True, path_type=Path), help="A real transcript."
)
@click.option(
    "--labelled",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of labelled real sessions, as cases/README.md describes.",
)
def main(names: tuple[str, ...], real: tuple[Path, ...], labelled: Path | None) -> None:
    """Runs the named benchmarks, or all. Only some use real transcripts."""
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    with TemporaryDirectory(prefix="lapse-benchmarks-") as folder:
        bench = Bench(Path(folder), real, labelled)
        for name in names or BENCHMARKS:
            print(f"\n{name}")
            import_module(f"benchmarks.{name}").run(bench)


main()
