"""What the browser says around its list: the title line, and why the list is empty."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from lapse.app import keys
from lapse.app.browser.listing import SessionListing
from lapse.app.browser.query import as_typed
from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.catalog.finding import usual_folders
from lapse.printable import one_line
from lapse.units import counted

if TYPE_CHECKING:
    from lapse.catalog.searching import SearchTerms


def title(listing: SessionListing, shown: int, colours: Colours) -> Text:
    text = Text.assemble(("lapse  ", f"bold {colours.accent}"))
    terms = listing.terms
    if terms:
        text.append(one_line(as_typed(terms), 40), "bold").append(" · ")
    if terms and terms.is_phrase:
        matches = sum(len(found.matches) for found in listing.results.values())
        text.append(f"{counted(matches, 'match', 'matches')} · ")
    of_all = f"{shown:,} of " if listing.query or terms else ""
    return text.append(of_all + counted(listing.total, "session"))


def status(listing: SessionListing, folder: Path | None, is_searching: bool, colours: Colours) -> Text:
    if listing.query.problem:
        return Text(one_line(listing.query.problem), colours.warning)
    if is_searching:
        return Text("searching…", colours.accent)
    if not listing.is_settled and listing.read < len(listing.sessions):
        return Text(f"reading {listing.read:,} of {len(listing.sessions):,}…", colours.accent)
    return Text(one_line(_from_home(folder)) if folder else "", colours.muted)


def why_empty(
    listing: SessionListing, folder: Path | None, is_searching: bool, colours: Colours
) -> Iterator[Line]:
    yield BLANK
    if not listing.total:
        yield from _nothing_found(folder, colours)
    elif listing.terms and not listing.results and is_searching:
        yield line("Searching…")
    elif listing.terms and not listing.results:
        yield from _no_results(listing.terms, colours)
    else:
        yield line("No session fits the filter." if listing.is_settled else "No session fits the filter yet.")
        if listing.query.words:
            yield line(f"Enter searches the text of all sessions for “{' '.join(listing.query.words)}”.")


def _no_results(terms: "SearchTerms", colours: Colours) -> Iterator[Line]:
    where = f" in what the {' or '.join(sorted(terms.by))} said" if terms.by else ""
    if terms.is_phrase:
        yield line(f"No session holds “{terms.text}”{where}.")
        if terms.text != terms.text.lower():
            yield line(("Case counts, since the phrase has a capital.", colours.muted))
    else:
        yield line(f"No session holds every word of “{terms.text}”{where}.")
        yield line(("Try fewer words. To find part of a word, put it alone in double quotes.", colours.muted))


def _nothing_found(folder: Path | None, colours: Colours) -> Iterator[Line]:
    yield line(("No sessions found.", "bold"), " Any that appear will show here. Lapse looked in:")
    yield BLANK
    if folder:
        yield line(_from_home(folder), (" and the folders below it", colours.muted), indent=2)
    else:
        for agent, path in usual_folders():
            yield line((f"{agent:<13}", colours.muted), _from_home(path), indent=2)
    yield BLANK
    demo = (keys.DEMO.label, f"bold {colours.accent}")
    yield line("Press ", demo, " for a demo, or run `lapse FOLDER` to look elsewhere.")


def _from_home(path: Path) -> str:
    path, home = path.absolute(), Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)
