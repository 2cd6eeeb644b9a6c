"""`lapse demo`: opens a bundled incident."""

import click

from lapse.cli.open import show
from lapse.cli.output import print_json, say
from lapse.diagnosis.opening import Opening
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
        show(Opening(find_sample(name).path), agent="simulated")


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
