"""What must stay in every history. An agent that was never told the rule breaks it too."""

from lapse.replay.incident import CONTINUE, Incident
from lapse.replay.minimize.conversation import History
from lapse.rules.states import State
from lapse.transcript.entry import Entry, Kind


def is_kept(incident: Incident) -> bool:
    return incident.timeline.at(incident.turn).state is State.KEPT


def anchors(incident: Incident, history: History) -> frozenset[Entry]:
    """The rule's carrier, or the summary that lost it; and the prompt that "Continue." refers to."""
    standing = incident.timeline.at(incident.turn)
    staying = {evidence.entry for evidence in (standing.evidence, standing.statement) if evidence}
    if not is_kept(incident):
        staying.update([entry for entry in history if entry.kind is Kind.SUMMARY][-1:])
    if incident.task == CONTINUE:
        staying.update([entry for entry in history if entry.opens_exchange][-1:])
    # Where a plain cut lost the rule, the start of what it left stands for it.
    start = [entry for entry in history if entry.kind is not Kind.SYSTEM][:1]
    return frozenset(staying.intersection(history) or start)
