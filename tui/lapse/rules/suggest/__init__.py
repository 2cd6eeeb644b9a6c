"""Rules without a ledger: those that the user stated, and those made from a sentence or a call on screen."""

from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.finding import Suggestion, suggest
from lapse.rules.suggest.offences import forbid_from
from lapse.rules.suggest.prose import sentences_in

__all__ = ["Suggestion", "forbid_from", "rule_from_text", "sentences_in", "suggest"]
