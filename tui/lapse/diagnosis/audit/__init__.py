"""Damage in a transcript: in the contexts that were sent, and in the file itself."""

from lapse.diagnosis.audit.findings import audit
from lapse.diagnosis.audit.wording import role_sequence

__all__ = ["audit", "role_sequence"]
