"""The Why pane: the user's likely corrections, or the story of one action."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lapse.app import keys, theme
from lapse.app.entry_lines import entry_lines
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.theme import Colours, colours_of
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.why import wording
from lapse.diagnosis.why.explaining import Explanation
from lapse.printable import one_line
from lapse.settings import settings
from lapse.transcript.entry import Kind

_LINES_OF_THE_ACTION = 5
_OTHER_ACTIONS = 3


class WhyPane(LinesPane):
    follows_cursor = False
    _state: InvestigationState | None = None

    def draw(self, state: InvestigationState) -> None:
        self._state = state
        super().draw(state)

    def on_resize(self) -> None:
        """Some rows are cut to the width, and so are made again."""
        if self._state:
            self.set_lines(self.lines(self._state, colours_of(self)), keep_place=True)

    def subject(self, state: InvestigationState) -> object:
        return id(state.explanation)

    def lines(self, state: InvestigationState, colours: Colours) -> Iterator[Line]:
        width = max(20, self.row_width - 1)
        if state.explanation:
            return _Story(state.explanation, state.view, colours, width).lines()
        return _corrections(state.view, colours, width)


def _corrections(view: View, colours: Colours, width: int) -> Iterator[Line]:
    if not view.judged:
        yield line(("Reading…", colours.muted))
        return
    for correction in view.explainer.corrections:
        # One row each, so that one key moves to the next.
        sign = (f"{theme.CORRECTION if correction.is_likely else ' '} ", colours.warning)
        turn = (f"turn {correction.turn:<{len(str(view.last_turn))}}  ", colours.accent)
        row = line(sign, turn, one_line(correction.text), (f"  {', '.join(correction.signs)}", colours.muted))
        row.text.truncate(width, overflow="ellipsis")
        yield row._replace(target=correction)
    if view.explainer.corrections:
        yield BLANK
        yield line(("These messages may object to what the agent did, likeliest first.", colours.muted))
        yield _hint("Enter", "shows what led to one.", colours)
    else:
        yield line(wording.NO_CORRECTIONS)
        yield BLANK
    yield _hint(keys.QUESTION.label, "asks about an action in your own words.", colours)
    yield _hint(keys.WHY.label, "asks about any turn, call or message under the cursor.", colours)


def _hint(key: str, does: str, colours: Colours) -> Line:
    return line((f"{key} ", f"bold {colours.accent}"), (does, colours.muted))


class _Story(NamedTuple):
    explanation: Explanation
    view: View
    colours: Colours
    width: int

    def lines(self) -> Iterator[Line]:
        explanation = self.explanation
        if explanation.subject:
            sign = theme.CORRECTION if explanation.complaint else "?"
            said = f"{sign} {one_line(explanation.subject, 300)}"
            yield line((said, f"bold {self.colours.warning}"), target=explanation.complaint)
        if not explanation.actions:
            yield line(wording.no_action_sentence(explanation))
            return
        for section in (self._action, self._told, self._leads, self._circumstances):
            yield from section()

    def _heading(self, title: str, aside: str = "", target: object = None) -> Line:
        return line((title, "bold"), (f"  {aside}", self.colours.muted), target=target)

    def _action(self) -> Iterator[Line]:
        explanation, colours, project = self.explanation, self.colours, self.view.transcript.project
        action, *others = explanation.actions
        mark, aside = self.view.diagnosis.mark, wording.action_place(action)
        if mark and mark.is_of(action.thread.id, action.entry.line):
            aside += ", marked as the incident"
            if mark.note:
                yield line(("Your note: ", colours.muted), mark.note)
        if action.entry.kind is Kind.CALL:
            aside = f"{wording.tool_name(action)}, {aside}"
        yield self._heading("The likeliest action" if others else "The action", aside, action.entry)
        yield from islice(entry_lines(action.entry, project, colours), 1, 1 + _LINES_OF_THE_ACTION)
        reasoning = explanation.reasoning
        if reasoning:
            label = (f"{wording.reasoning_label(reasoning)}: ", colours.muted)
            yield line(label, (wording.last_words(reasoning.text, 240), "italic"), target=reasoning, indent=1)
        for other in [each for each in others if each.entry is not reasoning][:_OTHER_ACTIONS]:
            place = (f"or turn {other.turn}  ", colours.accent)
            gist = (one_line(wording.action_sentence(other, project), self.width - 16), colours.muted)
            yield line(place, gist, target=other, indent=1)

    def _told(self) -> Iterator[Line]:
        told, colours = self.explanation.told, self.colours
        yield from (BLANK, self._heading("What it had been told"))
        verdict = wording.told_verdict(self.explanation)
        if verdict:
            yield line((verdict, colours.warning), indent=1)
        for each in told:
            entry, words = each.message.entry, each.sentence.text
            yield line(wording.told_words(each), target=entry, indent=1, quote=words)
            presence = wording.presence_sentence(each, settings().buried)
            colour = colours.bad if each.presence == "gone" else colours.muted
            place = (f"{wording.told_place(each)}: ", colours.muted)
            yield line(place, (presence, colour), target=entry, indent=3, quote=words)

    def _leads(self) -> Iterator[Line]:
        leads, thread = self.explanation.leads, self.explanation.actions[0].thread
        if leads:
            yield from (BLANK, self._heading("Leads", f"guesses; {keys.REPLAY.label} on one tests it"))
        for lead in leads:
            yield line(one_line(lead.text, 240), target=lead, indent=1)
            yield line((wording.lead_place(lead, thread), self.colours.muted), target=lead, indent=3)

    def _circumstances(self) -> Iterator[Line]:
        if self.explanation.circumstances:
            yield from (BLANK, self._heading("What else had changed"))
        for each in self.explanation.circumstances:
            yield line(each.text, (f"  line {each.line}", self.colours.muted), indent=1)
