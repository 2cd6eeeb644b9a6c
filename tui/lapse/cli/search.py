"""`lapse search`: the entries that hold a phrase, in many transcripts."""

from contextlib import closing
from itertools import groupby
from pathlib import Path

import click
from msgspec.structs import asdict

from lapse.catalog.finding import find_sessions
from lapse.catalog.searching import Match, search
from lapse.cli.options import PATH, json_option
from lapse.cli.output import Exit, complain, finish, note, print_json, say, say_parts
from lapse.cli.sessions import say_where_it_looked, shown
from lapse.errors import LapseError
from lapse.transcript.model import MAIN
from lapse.units import counted


@click.command("search")
@click.argument("phrase")
@click.argument("path", type=PATH, required=False)
@json_option
def command(phrase: str, path: Path | None, as_json: bool) -> None:
    """Find a phrase in many sessions, tool output included.

    PATH is a folder or one file. Without it, every agent's usual folders are searched.
    Case counts only if the phrase has a capital. The exit status is 1 if there is a hit.

    \b
    Examples:
      lapse search 'global lock'
      lapse search TimeoutError transcripts/
    """

    def on_unreadable(file: Path, reason: str) -> None:
        if path and not path.is_dir():
            raise LapseError(reason, path)
        complain(f"{shown(file)}: {reason}")

    sessions, matches = find_sessions(path), list[Match]()
    with closing(search(sessions, phrase, on_unreadable=on_unreadable)) as found:
        for session, own in groupby(found, lambda match: match.path):
            if not as_json:
                say("\n" * bool(matches) + shown(session), colour="cyan")
            for match in own:
                matches.append(match)
                if not as_json:
                    _say_match(match)
    if as_json:
        place = {session.path: number for number, session in enumerate(sessions)}
        matches.sort(key=lambda match: place[match.path])
        print_json({"matches": [asdict(match) | {"path": str(match.path)} for match in matches]})
    if sessions:
        note(f"{counted(len(matches), 'hit')} in {counted(len({m.path for m in matches}), 'session')}")
    else:
        say_where_it_looked(path)
    finish(Exit.FOUND if matches else Exit.NOTHING_FOUND)


def _say_match(match: Match) -> None:
    thread = "" if match.thread == MAIN else f"subagent {match.thread}, "
    say_parts(
        [(f"  {thread}turn {match.turn}, line {match.line}, {match.kind}: ", "green"), (match.snippet, None)]
    )
