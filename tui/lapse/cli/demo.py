"""`lapse demo`: opens a bundled incident."""

import sys

import click
from msgspec.structs import replace

from lapse.cli.open import show
from lapse.cli.output import note, print_json, say
from lapse.diagnosis.open_options import OpenOptions
from lapse.samples import find_sample, list_samples


@click.command("demo")
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the samples.")
@click.option("--json", "as_json", is_flag=True, help="With --list, print JSON.")
def command(name: str | None, listing: bool, as_json: bool) -> None:
    """Open a scripted incident, with the simulated agent.

    NAME is one of those that --list shows; the default is the first.

    \b
    Example:
      lapse demo buried-rule
    """
    if listing:
        _print_samples(as_json)
    elif as_json:
        raise click.UsageError("--json needs --list")
    else:
        sample = find_sample(name)
        path = sample.fresh_copy() if sys.stdout.isatty() else sample.path
        show(replace(OpenOptions.from_settings(note), path=path, reads_mark=False), agent="simulated")


def _print_samples(as_json: bool) -> None:
    samples = list_samples()
    if as_json:
        rows = [
            {"name": each.name, "description": each.description, "path": str(each.path)} for each in samples
        ]
        print_json({"samples": rows})
        return
    width = max(len(sample.name) for sample in samples)
    for sample in samples:
        say(f"{sample.name:{width}}  {sample.description}")
