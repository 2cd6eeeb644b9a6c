"""Replaces secrets, email addresses and people's names with stable placeholders.

`tokens`, `places`, `assignments` and `people` recognise values, and `known` finds them again anywhere.
Every repeat in a pattern is bounded, or ends where the next match could begin, so the work is linear.
"""

from lapse.redact.found import Private
from lapse.redact.redactor import Redactor, private_in

__all__ = ["Private", "Redactor", "private_in"]
