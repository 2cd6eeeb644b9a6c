"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from lapse.cli.output import note
from lapse.diagnosis.opening import Opening
from lapse.rules.judges import JUDGES, Judging
from lapse.settings import settings
from lapse.transcript.formats import FORMAT_NAMES
from lapse.units import parse_count

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)


class _Tokens(click.ParamType[int]):
    name = "tokens"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return parse_count(str(value)) or self.fail(f"{value!r} is not a count such as 200000, 200k or 1M")


TOKENS = _Tokens()

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
redact_option = click.option(
    "--no-redact",
    "redact",
    flag_value=False,
    default=True,
    help="Keep keys, passwords, email addresses and home paths as they are.",
)

NO_PATH = Path("\0")
"""No file can have this name."""

_FILE: Decorator = click.argument("path", metavar="FILE", type=PATH)
_READING: list[Decorator] = [
    click.option("--thread", metavar="ID", help="A subagent's thread, in place of the main one."),
    click.option(
        "--format", type=click.Choice(FORMAT_NAMES), help="Read FILE as this, whatever it looks like."
    ),
    click.option("--window", type=TOKENS, help="The model's context limit, such as 200k."),
]
_JUDGING: list[Decorator] = [
    click.option("--ledger", type=PATH, help="The rules. By default, found beside FILE or in its project."),
    click.option(
        "--judge",
        type=click.Choice(JUDGES),
        default=lambda: settings().judge,
        help="What decides whether a rule survived.",
    ),
    click.option(
        "--judge-cmd",
        default=lambda: settings().judge_cmd,
        metavar="COMMAND",
        help="A CLI that judges each summary, from a prompt on its input.",
    ),
    click.option(
        "--models",
        default=lambda: settings().models,
        type=PATH,
        metavar="DIR",
        help="Read the semantic judge's models from this folder.",
    ),
    click.option("--suggest", is_flag=True, help="Also follow the rules that `lapse rules suggest` finds."),
    click.option(
        "--buried",
        type=TOKENS,
        default=lambda: settings().buried,
        help="How many tokens bury a kept rule. By default, 20k.",
    ),
]


def caps_options(callback: Callback) -> Callback:
    def cap(flag: str, meaning: str) -> Decorator:
        return click.option(flag, type=click.IntRange(min=0), default=0, metavar="LINES", help=meaning)

    caps = [
        cap("--cap-tests", "Keep only the last lines of test output."),
        cap("--cap-reads", "Keep only the first lines of a read."),
    ]
    return decorated(callback, caps)


def reading_options(callback: Callback) -> Callback:
    """FILE and how to read it, passed on as `opening`."""
    return _as_opening(callback, [_FILE, *_READING])


def transcript_options(callback: Callback) -> Callback:
    """As `reading_options`, with the ledger and the judge."""
    return _as_opening(callback, [_FILE, *_READING, *_JUDGING])


def optional_transcript_options(callback: Callback) -> Callback:
    """As `transcript_options`, but the path may be left out, and is then `NO_PATH`."""
    path: Decorator = click.argument(
        "path", required=False, type=PATH, callback=lambda _, __, given: given or NO_PATH
    )
    return _as_opening(callback, [path, *_READING, *_JUDGING])


def _as_opening(callback: Callback, decorators: list[Decorator]) -> Callback:
    @wraps(callback)
    def gather(**given: Any) -> None:
        if "judge" in given:
            given["judging"] = Judging(given.pop("judge"), given.pop("judge_cmd"), given.pop("models"), note)
        own = {name: given.pop(name) for name in Opening.__struct_fields__ if name in given}
        callback(opening=Opening(**own), **given)

    return decorated(gather, decorators)


def decorated(callback: Callback, decorators: list[Decorator]) -> Callback:
    for decorator in reversed(decorators):
        callback = decorator(callback)
    return callback
