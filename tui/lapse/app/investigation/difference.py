"""The difference between two contexts, as lines."""

from collections import Counter
from collections.abc import Iterator

from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis.comparing import Difference, Fate
from lapse.transcript.captions import entry_gist
from lapse.units import counted, short_count

_MOST_LISTED = 40


def difference_lines(difference: Difference, colours: Colours) -> Iterator[Line]:
    def fate_of(fate: Fate) -> tuple[str, str]:
        return f"{fate:<7}", {"lost": colours.bad, "unknown": colours.muted}.get(fate, colours.good)

    for entries, verb in ((difference.left, "left"), (difference.came, "came")):
        size = short_count(sum(entry.tokens for entry in entries))
        yield line(
            (f"{counted(len(entries), 'entry', 'entries')} {verb}, about {size} tokens.", colours.muted)
        )
    if difference.added_rules or difference.added_files:
        yield BLANK
        yield line(
            ("Added by the summary", "bold"),
            (": nothing earlier in the context resembles these", colours.muted),
        )
        for text in (*difference.added_rules, *difference.added_files):
            yield line(("added  ", colours.special), text, indent=2)
    yield from _heading("The user's messages", [fate for _, fate in difference.messages], colours)
    for entry, fate in difference.messages[-_MOST_LISTED:]:
        yield line(fate_of(fate), entry_gist(entry, width=110), target=entry, indent=2)
    yield from _heading("Files touched", [file.fate for file in difference.files], colours)
    for file in difference.files[:_MOST_LISTED]:
        yield line(
            fate_of(file.fate),
            file.path,
            ("  edited" if file.edited else "", colours.muted),
            target=file.call,
            indent=2,
        )


def _heading(title: str, fates: list[Fate], colours: Colours) -> Iterator[Line]:
    if fates:
        tally = ", ".join(f"{count} {fate}" for fate, count in sorted(Counter(fates).items()))
        cut = f"; {_MOST_LISTED} are listed" if len(fates) > _MOST_LISTED else ""
        yield BLANK
        yield line((title, "bold"), (f": {tally}{cut}", colours.muted))
