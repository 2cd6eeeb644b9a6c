"""The lines about cost in the Turn and Window panes."""

from collections.abc import Iterator

from lapse.app import theme
from lapse.app.investigation.view import View
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.cost import wording
from lapse.diagnosis.cost.spend import missing_output
from lapse.transcript.captions import thread_caption
from lapse.transcript.model import Turn

_MOST_ROWS = 50


def turn_cost_lines(view: View, turn: Turn, colours: theme.Colours) -> Iterator[Line]:
    costs = view.costs
    if not (costs and turn.usage):
        return
    cost, tokens = costs.of_turn(turn), wording.usage_sentence(turn.usage)
    if missing_output(turn):
        tokens += " (unfinished count)"
    amount = "cost unknown" if cost is None else wording.about(cost)
    yield line((f"{amount}: {tokens}", colours.muted))
    if turn.number in costs.model_changes:
        change = costs.model_changes[turn.number]
        yield line((f"{theme.MODEL_CHANGE} ", colours.accent), wording.change_sentence(change))
    if turn.number in costs.cache_losses:
        loss = costs.cache_losses[turn.number]
        yield line((f"{theme.CACHE_LOSS} ", colours.warning), wording.loss_sentence(loss))


def session_cost_lines(view: View, colours: theme.Colours) -> Iterator[Line]:
    costs = view.costs
    if not (costs and costs.session.usage):
        return
    yield BLANK
    yield line((f"Cost of the session, {wording.ESTIMATE}", "bold"))
    yield line(wording.spend_sentence(costs.session), indent=1)
    if len(costs.threads) > 1:
        width = max(len(wording.money(spend)) for spend in costs.threads.values())
        for thread, spend in list(costs.threads.items())[:_MOST_ROWS]:
            yield line(f"{wording.money(spend):>{width}}  {thread_caption(thread)}", target=thread, indent=1)
    for sentence in wording.caveats(costs.session):
        yield line((sentence, colours.muted), indent=1)
    events = wording.events(costs)
    if events:
        yield BLANK
        yield line((wording.events_title(costs), "bold"))
    for number, sentence in events[:_MOST_ROWS]:
        yield line(f"turn {number}: {sentence}", target=view.thread.turn(number), indent=1)
