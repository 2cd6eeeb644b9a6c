"""Repairs a damaged transcript: one neutral plan, which each format applies to its own records."""

from lapse.diagnosis.repair.result import Repair, RepairChange, check_destination
from lapse.diagnosis.repair.rounds import repair

__all__ = ["Repair", "RepairChange", "check_destination", "repair"]
