"""Keeps a ledger's rules ready for the hook, since parsing fifty would take longer than all the rest."""

import os
from pathlib import Path

from lapse.cache import Cache
from lapse.files import read_text
from lapse.rules.rule import Rule
from lapse.version import __version__


def rules_of(ledger: Path) -> tuple[Rule, ...]:
    # An upgrade rewrites this file. A digest of all the code would cost more than it saves.
    code = f"{__version__} {os.stat(__file__).st_mtime_ns}"  # noqa: PTH116
    cache, text = Cache("guard", tuple[str, tuple[Rule, ...]], code), read_text(ledger)
    stored = cache.get(str(ledger))
    if stored and stored[0] == text:
        return stored[1]
    from lapse.rules.ledger.loading import rules_in

    rules = rules_in(ledger)
    if text == read_text(ledger):  # Otherwise it was edited meanwhile.
        cache.put(str(ledger), (text, rules))
    return rules
