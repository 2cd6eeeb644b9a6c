"""Turns the difference between two contexts into lines."""

from collections import Counter
from collections.abc import Iterator

from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.comparing import Difference
from lapse.diagnosis.messages import Fate, lost_messages
from lapse.diagnosis.sentences import messages_sentence
from lapse.transcript.captions import entry_gist
from lapse.units import counted

_MOST_LISTED = 40
_LABEL_WIDTH = 9


def loss_lines(difference: Difference, colours: Colours) -> Iterator[Line]:
    """Yields what matters most: the instructions that a summary made up, and the messages that were lost."""
    if difference.added_rules:
        yield line(("The summary has instructions that no user gave", f"bold {colours.special}"))
    for added in difference.added_rules:
        yield line(added.sentence, target=added.entry, indent=2, quote=added.sentence)
    if not difference.messages:
        return
    lost = lost_messages(difference.messages)
    yield line((messages_sentence(difference.messages), "bold"))
    if len(lost) > 1:
        yield line(("Lost, with the likeliest rule first:", colours.muted))
    for entry in lost:
        where = (f", line {entry.line}: ", colours.muted)
        yield line(("lost", colours.bad), where, entry_gist(entry), target=entry, indent=2, hang=2)


def detail_lines(difference: Difference, colours: Colours) -> Iterator[Line]:
    """Yields the other messages, the files, and the counts of entries."""
    others = [message for message in difference.messages if message.fate != "lost"]
    if others:
        title = "The other messages" if len(others) < len(difference.messages) else "The messages"
        yield from _heading(title, [message.fate for message in others], colours)
    for entry, fate in others[-_MOST_LISTED:]:
        gist = entry_gist(entry, width=110)
        yield line(_label(fate, colours), gist, target=entry, indent=2, hang=_LABEL_WIDTH)
    yield from _heading("Files touched", [file.fate for file in difference.files], colours)
    for file in difference.files[:_MOST_LISTED]:
        edited = ("  edited" if file.edited else "", colours.muted)
        yield line(
            _label(file.fate, colours), file.path, edited, target=file.call, indent=2, hang=_LABEL_WIDTH
        )
    if difference.added_files:
        yield from (BLANK, line(("Files that only the summary names", "bold")))
        yield from (line(path, indent=2) for path in difference.added_files)
    yield BLANK
    went = counted(len(difference.left), "entry", "entries")
    yield line((f"{went} went, and {len(difference.came):,} came.", colours.muted))


def _label(fate: Fate, colours: Colours) -> tuple[str, str]:
    by_fate = {"lost": colours.bad, "unknown": colours.muted, "rewound": colours.muted}
    return f"{fate:<{_LABEL_WIDTH}}", by_fate.get(fate, colours.good)


def _heading(title: str, fates: list[Fate], colours: Colours) -> Iterator[Line]:
    if fates:
        tally = ", ".join(f"{count} {fate}" for fate, count in sorted(Counter(fates).items()))
        cut = f"; {_MOST_LISTED} are listed" if len(fates) > _MOST_LISTED else ""
        yield BLANK
        yield line((title, "bold"), (f": {tally}{cut}", colours.muted))
