"""A repro: the folder that a minimize writes, and that `lapse repro` runs again."""

from lapse.export.repro.destination import check_repro_destination
from lapse.export.repro.native import NATIVE_FORMATS
from lapse.export.repro.opening import OpenRepro, open_repro
from lapse.export.repro.writing import Repro, minimize_to

__all__ = ["NATIVE_FORMATS", "OpenRepro", "Repro", "check_repro_destination", "minimize_to", "open_repro"]
