"""`lapse search`: the sessions that hold some words, or the entries that hold a phrase."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import asdict

from lapse.catalog.finding import survey
from lapse.catalog.passages import Match, Speaker
from lapse.catalog.passed_over import PassedOver, passed_over_json
from lapse.catalog.searching import Found, SearchTerms, search
from lapse.cli.options import PATH, json_option
from lapse.cli.output import complain, exit_status, finish, note, print_json, say, say_parts
from lapse.cli.sessions import say_what_was_passed_over, say_where_it_looked, shown
from lapse.errors import LapseError
from lapse.transcript.model import MAIN
from lapse.units import counted

_SESSIONS_SHOWN = 10


@click.command("search")
@click.argument("phrase")
@click.argument("path", type=PATH, required=False)
@click.option(
    "--words", "as_words", is_flag=True, help="Take PHRASE as whole words in any order, and rank sessions."
)
@click.option(
    "--by",
    "speakers",
    type=click.Choice([speaker.value for speaker in Speaker]),
    multiple=True,
    help="Only in what this one said. It can be repeated.",
)
@click.option(
    "--all", "shows_all", is_flag=True, help=f"With --words, show more than the best {_SESSIONS_SHOWN}."
)
@json_option
def command(
    phrase: str, path: Path | None, as_words: bool, speakers: tuple[str, ...], shows_all: bool, as_json: bool
) -> None:
    """Find a phrase, or words that you half remember, in many sessions.

    PATH is a folder or one file. Without it, every agent's usual folders are searched.
    Case counts only in a phrase that has a capital. The exit status is 1 if there is a hit.

    \b
    Examples:
      lapse search --words 'lock checkout race'
      lapse search --words 'never deploy' --by user
      lapse search 'global lock'
      lapse search TimeoutError transcripts/
    """
    terms = SearchTerms(phrase, not as_words, frozenset(map(Speaker, speakers)))
    sessions, passed_over = survey(path)

    def on_unreadable(file: Path, reason: str) -> None:
        if path and not path.is_dir():
            raise LapseError(reason, path)
        complain(f"{shown(file)}: {reason}")
        passed_over[PassedOver.UNREADABLE] += 1

    def on_foreign(_file: Path) -> None:
        passed_over[PassedOver.OTHER_FORMAT] += 1

    with closing(search(sessions, terms, on_unreadable=on_unreadable, on_foreign=on_foreign)) as results:
        found = list(results) if as_json or as_words else _say_as_found(results)
    place = {session.path: number for number, session in enumerate(sessions)}
    found.sort(key=lambda each: (-each.score, place[each.path]))
    count = counted(len(found), "session")
    if as_json:
        print_json(_as_json(found, terms) | {"passed_over": passed_over_json(passed_over)})
    elif as_words:
        best = found if shows_all else found[:_SESSIONS_SHOWN]
        _say_ranked(best, terms)
        if len(best) < len(found):
            count = f"The best {len(best)} of {count}. --all shows the rest."
    if not sessions:
        say_where_it_looked(path)
    elif terms.is_phrase:
        note(f"{counted(sum(len(each.matches) for each in found), 'hit')} in {count}")
    else:
        note(count if found else "No session holds every word.")
    say_what_was_passed_over(passed_over)
    finish(exit_status(found))


def _as_json(found: list[Found], terms: SearchTerms) -> dict[str, object]:
    def matches(each: Found) -> list[dict[str, object]]:
        return [asdict(match) | {"path": str(match.path)} for match in each.matches]

    if terms.is_phrase:
        return {"matches": [match for each in found for match in matches(each)]}
    return {
        "sessions": [
            {
                "path": str(each.path),
                "title": each.title,
                "score": round(each.score, 3),
                "matches": matches(each),
            }
            for each in found
        ]
    }


def _say_as_found(results: Iterable[Found]) -> list[Found]:
    found: list[Found] = []
    for each in results:
        if found:
            say()
        found.append(each)
        say(shown(each.path), colour="cyan")
        for match in each.matches:
            say_parts([(_where(match), "green"), (match.snippet, None)])
    return found


def _say_ranked(found: list[Found], terms: SearchTerms) -> None:
    for each in found:
        if each is not found[0]:
            say()
        say(each.title or "(no prompt)")
        say(f"  {shown(each.path)}", colour="cyan")
        best, done = each.matches[0], 0
        parts: list[tuple[str, str | None]] = [(_where(best), "green")]
        for start, end in terms.spans(best.snippet):
            if start >= done:  # Two words can overlap.
                parts += [(best.snippet[done:start], None), (best.snippet[start:end], "yellow")]
                done = end
        say_parts([*parts, (best.snippet[done:], None)])


def _where(match: Match) -> str:
    thread = "" if match.thread == MAIN else f"subagent {match.thread}, "
    return f"  {thread}turn {match.turn}, line {match.line}, {match.kind}: "
