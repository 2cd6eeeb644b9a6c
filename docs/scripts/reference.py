"""Writes the reference of commands and keys from the code: `python docs/scripts/reference.py`."""

from collections.abc import Iterator
from pathlib import Path

import click
from textual.keys import format_key

from lapse.app import keys
from lapse.cli import main

OUT = Path(__file__).parents[1] / "reference.md"

_SCREENS = {"Investigation": keys.INVESTIGATION, "Reader": keys.READER, "Browser": keys.BROWSER}
_SHARED_FROM = 3
_OPENING = """\
# Commands and keys

`docs/scripts/reference.py` writes this page from the code. Each command's `--help` also has examples.

Results go to standard output, and progress to standard error. With `--json`, a result is one object with
`"schema": 1`. Its keys may be added to, and are never changed.

| Exit status | Means |
|---|---|
| 0 | Nothing was found |
| 1 | Something was: a violation, a lost rule of the ledger, damage, a hit, or a violation that reproduces |
| 2 | Bad usage or input |
| 3 | Inconclusive, or the agent failed |
"""

Row = tuple[str, str]


def page() -> str:
    commands = dict(_commands(click.Context(main, info_name="lapse")))
    options = {name: _options(context) for name, context in commands.items()}
    every = [row for rows in options.values() for row in rows]
    shared = [row for row in dict.fromkeys(every) if every.count(row) >= _SHARED_FROM]
    parts = [_OPENING, "## Commands\n"]
    for name, context in commands.items():
        usage = " ".join([name, *context.command.collect_usage_pieces(context)[1:]])
        also = ", ".join(f"`{row[0].split()[0].rstrip(',')}`" for row in options[name] if row in shared)
        parts += [f"### `{usage}`\n", f"{context.command.get_short_help_str(200)}\n"]
        parts += _table("Option", [row for row in options[name] if row not in shared])
        parts += [f"Shared options: {also}.\n"] if also else []
    parts += ["## Shared options\n", *_table("Option", shared), "## Keys\n"]
    parts += [
        "Lists and panes also take the arrows, `j`, `k`, `g`, `G`, Tab, Enter and the mouse. `ctrl+p` opens"
    ]
    parts += ["the command palette. The last column is the action's name in the [settings](settings.md).\n"]
    for title, groups in _SCREENS.items():
        parts += [f"### {title}\n", *_keys(groups)]
    return "\n".join(parts)


def _commands(context: click.Context) -> Iterator[tuple[str, click.Context]]:
    group = context.command
    if not isinstance(group, click.Group):
        yield context.command_path, context
        return
    for name in group.list_commands(context):
        if command := group.get_command(context, name):
            yield from _commands(click.Context(command, context, name))


def _options(context: click.Context) -> list[Row]:
    records = (
        param.get_help_record(context) for param in context.command.params if isinstance(param, click.Option)
    )
    return [record for record in records if record]


def _table(heading: str, rows: list[Row]) -> list[str]:
    body = [
        "| `{}` | {} |".format(*(" ".join(cell.split()).replace("|", "\\|") for cell in row)) for row in rows
    ]
    return ["\n".join([f"| {heading} | Meaning |", "|---|---|", *body, ""])] if rows else []


def _keys(groups: dict[str, list[keys.Key]]) -> list[str]:
    rows = ["| Key | Does | Name |", "|---|---|---|"]
    for key in keys.flattened(groups):
        shown = " ".join(f"`{format_key(each)}`" for each in key.key.split(","))
        does = ". ".join(filter(None, [key.description, key.tooltip]))
        rows.append(f"| {shown} | {does} | `{key.id}` |")
    return ["\n".join([*rows, ""])]


if __name__ == "__main__":
    OUT.write_text(page(), encoding="utf-8")
