"""How a command asks a model: the question before anything is sent, and the model's claims as text."""

import shlex
from typing import TYPE_CHECKING

import click

from lapse.cli.output import can_ask, note, say, say_section
from lapse.errors import LapseError
from lapse.printable import one_line

if TYPE_CHECKING:
    from lapse.diagnosis.opinion import Opinion


def may_send(announcement: str, *, yes: bool, is_optional: bool) -> bool:
    """Says what will be sent, and asks. Without consent it raises, unless the command can do without."""
    if is_optional and not (yes or can_ask()):
        note("The judge command was given only the summaries. With --yes, it is asked about the rest.")
        return False
    note(announcement)
    if yes:
        return True
    if not can_ask():
        raise LapseError("there is no terminal to ask on; pass --yes to send this")
    agreed = click.confirm("Go ahead?", err=True)
    if not (agreed or is_optional):
        raise LapseError("nothing was sent")
    return agreed


def say_opinion(opinion: "Opinion | None") -> None:
    if opinion is None or not opinion.was_sought:
        return
    for heading, claims in opinion.sections.items():
        rows = []
        for claim in claims:
            rows.append(f"{claim.place}: {one_line(claim.quote, 240)}")
            if claim.broken:
                rows.append(f"  against: {one_line(claim.broken, 160)}")
            elif claim.rule:
                rows.append(f"  lapse rules add -- {shlex.quote(claim.rule.text)}")
        say_section(heading, rows)
    say(f"\n{opinion.caveat}")
