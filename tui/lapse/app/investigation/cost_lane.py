"""The lane that marks where the cache was lost, and where the model changed."""

from lapse.app import theme
from lapse.app.investigation.bands import Cell
from lapse.app.investigation.plot import Lane, Scale, marked
from lapse.diagnosis.cost.costs import Costs
from lapse.diagnosis.cost.wording import dollars
from lapse.printable import one_line
from lapse.units import short_count


def cost_lanes(costs: Costs | None) -> list[Lane]:
    """Returns one lane, or none if there is nothing to mark."""
    if costs is None or not (costs.cache_losses or costs.model_changes):
        return []
    losses, changes = costs.cache_losses, costs.model_changes

    def cells(scale: Scale, colours: theme.Colours) -> list[Cell]:
        marks = [(turn, (theme.CACHE_LOSS, colours.warning)) for turn in losses]
        marks += [(turn, (theme.MODEL_CHANGE, colours.accent)) for turn in changes]
        return marked(scale, marks)

    def caption(turn: int, colours: theme.Colours) -> Cell:
        if turn in changes:
            return one_line(changes[turn].after), colours.accent
        if turn in losses and losses[turn].extra_cost is None:
            return f"{short_count(losses[turn].tokens)} again", colours.warning
        if turn in losses:
            return f"{dollars(losses[turn].extra_cost)} extra", colours.warning
        if costs.cost_of_losses:
            return f"{dollars(costs.cost_of_losses)} lost", colours.muted
        return "", ""

    return [Lane("cache lost" if losses else "model", cells, caption)]
