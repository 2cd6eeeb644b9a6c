"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lapse.diagnosis.opening import Opening
from lapse.rules.judges import JUDGES

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")

_READING: list[Decorator] = [
    click.argument("path", metavar="FILE", type=PATH),
    click.option("--thread", metavar="ID", help="A subagent's thread, in place of the main one."),
]
_JUDGING: list[Decorator] = [
    click.option("--ledger", type=PATH, help="The rules. By default, found beside FILE or in its project."),
    click.option(
        "--judge", type=click.Choice(JUDGES), default="auto", help="What decides whether a rule survived."
    ),
]


def reading_options(callback: Callback) -> Callback:
    """FILE and how to read it, passed on as `opening`."""
    return _as_opening(callback, _READING)


def transcript_options(callback: Callback) -> Callback:
    """As `reading_options`, with the ledger and the judge."""
    return _as_opening(callback, _READING + _JUDGING)


def _as_opening(callback: Callback, decorators: list[Decorator]) -> Callback:
    @wraps(callback)
    def gather(**given: Any) -> None:
        own = {name: given.pop(name) for name in Opening.__struct_fields__ if name in given}
        callback(opening=Opening(**own), **given)

    decorated: Callback = gather
    for decorator in reversed(decorators):
        decorated = decorator(decorated)
    return decorated
