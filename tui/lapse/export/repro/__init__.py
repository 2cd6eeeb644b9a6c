"""A repro: the folder that a minimize writes, and that `lapse repro` runs again."""

from lapse.export.repro.opening import OpenRepro, open_repro
from lapse.export.repro.writing import Repro, check_repro_destination, minimize_to

__all__ = ["OpenRepro", "Repro", "check_repro_destination", "minimize_to", "open_repro"]
