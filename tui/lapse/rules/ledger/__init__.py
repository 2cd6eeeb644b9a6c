"""Ledger files: finding them, reading YAML and Markdown markers, and writing YAML."""

from lapse.rules.ledger.finding import find_ledger, ledger_in
from lapse.rules.ledger.loading import load_ledger
from lapse.rules.ledger.writing import ledger_yaml

__all__ = ["find_ledger", "ledger_in", "ledger_yaml", "load_ledger"]
