"""The two lines at the top: what is open, and the answer."""

from rich.text import Text

from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.diagnosis import sentences
from lapse.printable import one_line
from lapse.transcript.model import MAIN
from lapse.units import counted


def title(view: View, status: str, colours: Colours) -> tuple[Text, Text]:
    left = Text.assemble(
        ("lapse  ", f"bold {colours.accent}"), sentences.overview(view.transcript, view.thread)
    )
    if findings := view.diagnosis.findings:
        left.append(f" · {counted(len(findings), 'finding')}", f"bold {colours.warning}")
    if status:
        return left, Text(f"{status}…", colours.accent)
    if view.thread.parent:
        return left, Text("u goes back", colours.accent)
    ledger = view.diagnosis.ledger.path
    judge = f" · {view.diagnosis.judge} judge" if view.rules else ""
    return left, Text((one_line(ledger.name) if ledger else "no ledger") + judge, colours.muted)


def answer(view: View, colours: Colours) -> Text:
    if not view.judged:
        return Text("Following the rules…", colours.muted)
    found = sentences.answer(view.diagnosis)
    where = "In the main thread: " if view.thread.parent and found.turn and found.thread == MAIN else ""
    advice = "" if view.diagnosis.ledger.rules else ". Press 4 for the rules."
    return Text(
        f"{sentences.SIGNS[found.tone]} {where}{one_line(found.text, 300)}{advice}",
        f"bold {colours.of_tone(found.tone)}",
    )
