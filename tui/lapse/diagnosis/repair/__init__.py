"""Repairs a damaged transcript: one neutral plan, which each format applies to its own records."""

from lapse.diagnosis.repair.result import Change, Repair, check_destination
from lapse.diagnosis.repair.rounds import repair

__all__ = ["Change", "Repair", "check_destination", "repair"]
