"""The menu of likely corrections across the listed sessions."""

from collections.abc import Iterable

from lapse.app import theme
from lapse.app.dialogs.base import Menu
from lapse.app.widgets.lines import line
from lapse.catalog.recurring import themes_in
from lapse.catalog.summary import Summary
from lapse.diagnosis.why.wording import NO_CORRECTIONS
from lapse.errors import LapseError
from lapse.printable import one_line

_MOST_THEMES = 200
_WIDEST_DIALOG, _FRAME = 92, 6


def corrections_menu(summaries: Iterable[Summary], colours: theme.Colours, width: int) -> Menu:
    """Its answer is the `Said` that the user picks."""
    lines, room = [], min(_WIDEST_DIALOG, width * 9 // 10) - _FRAME
    themes = themes_in(summaries)[:_MOST_THEMES]
    first_single = next((found for found in themes if not found.sentence), None)
    for found in themes:
        if found.sentence:
            lines.append(line((found.sentence.capitalize(), "bold"), target=found.said[0]))
        elif lines and found is first_single:
            lines.append(line(("Said once", "bold"), target=found.said[0]))
        for said in found.said:
            where = (f"  {one_line(said.session.title, 30)}, turn {said.correction.turn}", colours.muted)
            sign = (f"{theme.CORRECTION if said.correction.is_likely else ' '} ", colours.warning)
            row = line(sign, said.correction.text, where, target=said, indent=2 if found.sentence else 0)
            row.text.truncate(room - row.indent, overflow="ellipsis")  # So that one key moves to the next.
            lines.append(row)
    if not lines:
        raise LapseError(NO_CORRECTIONS)
    return Menu("Messages that may object to what an agent did", lines)
