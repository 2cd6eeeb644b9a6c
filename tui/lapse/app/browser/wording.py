"""What the browser says around its list: the title line, and why the list is empty."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from lapse.app.browser.listing import Listing
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.catalog.finding import usual_folders
from lapse.printable import one_line
from lapse.units import counted


def title(listing: Listing, shown: int, colours: Colours) -> Text:
    text = Text.assemble(("lapse  ", f"bold {colours.accent}"))
    if listing.phrase:
        matches = counted(sum(map(len, listing.matches.values())), "match", "matches")
        text.append(f"“{one_line(listing.phrase, 30)}”", "bold").append(f" · {matches} · ")
    of_all = f"{shown:,} of " if listing.query or listing.phrase else ""
    return text.append(of_all + counted(listing.total, "session"))


def status(listing: Listing, folder: Path | None, is_searching: bool, colours: Colours) -> Text:
    if listing.query.problem:
        return Text(one_line(listing.query.problem), colours.warning)
    if is_searching:
        return Text("searching…", colours.accent)
    if not listing.is_settled and (read := listing.read) < len(listing.sessions):
        return Text(f"reading {read:,} of {len(listing.sessions):,}…", colours.accent)
    return Text(one_line(_from_home(folder)) if folder else "", colours.muted)


def why_empty(listing: Listing, folder: Path | None, is_searching: bool, colours: Colours) -> Iterator[Line]:
    yield BLANK
    if not listing.total:
        yield from _nothing_found(folder, colours)
    elif listing.phrase and not listing.matches:
        yield line("Searching…" if is_searching else f"No session holds “{listing.phrase}”.")
        if listing.phrase != listing.phrase.lower():
            yield line(("Case counts, since the phrase has a capital.", colours.muted))
    else:
        yield line("No session fits the filter." if listing.is_settled else "No session fits the filter yet.")
        if listing.query.words:
            yield line(f"Enter searches the text of all sessions for “{' '.join(listing.query.words)}”.")


def _nothing_found(folder: Path | None, colours: Colours) -> Iterator[Line]:
    yield line(("No sessions found.", "bold"), " Any that appear will show here. Lapse looked in:")
    yield BLANK
    if folder:
        yield line(_from_home(folder), (" and the folders below it", colours.muted), indent=2)
    else:
        for agent, path in usual_folders():
            yield line((f"{agent:<13}", colours.muted), _from_home(path), indent=2)
    yield BLANK
    yield line(
        "Press ", ("d", f"bold {colours.accent}"), " for a demo, or run `lapse FOLDER` to look elsewhere."
    )


def _from_home(path: Path) -> str:
    path, home = path.absolute(), Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)
