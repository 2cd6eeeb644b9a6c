"""All that is known of a session's cost, seen from one of its threads."""

from lapse.diagnosis.cost.cache_losses import cache_losses, model_changes
from lapse.diagnosis.cost.prices import PriceList
from lapse.diagnosis.cost.spend import Spend, charges_in, total, turn_cost
from lapse.transcript.model import Thread, Transcript, Turn


class Costs:
    def __init__(self, transcript: Transcript, thread: Thread) -> None:
        self.threads = {each: total(charges) for each, charges in charges_in(transcript.threads).items()}
        self.session = sum(self.threads.values(), Spend())
        self._prices = PriceList()
        self.cache_losses = {loss.turn: loss for loss in cache_losses(thread)}
        self.model_changes = {change.turn: change for change in model_changes(thread)}

    def of_turn(self, turn: Turn) -> float | None:
        return turn_cost(turn, self._prices)

    @property
    def cost_of_losses(self) -> float | None:
        known = [loss.extra_cost for loss in self.cache_losses.values() if loss.extra_cost is not None]
        if len(known) < len(self.cache_losses):
            return None
        return sum(known)
