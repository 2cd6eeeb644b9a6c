"""What the forms that write something to share have in common: a usual name, and redaction."""

from collections.abc import Callable, Sequence
from pathlib import Path

from lapse.app.dialogs.base import Form, Tick, listed
from lapse.units import counted

_MOST_PREVIEWED = 4


class SharingForm(Form[str]):
    """Gives the sentence that says what was written."""

    DEFAULT_CLASSES = "dense"

    def redaction_tick(self) -> Tick:
        return Tick("Redact keys, passwords, addresses and home paths", True, id="redact")

    def redaction_outlook(self, preview: Callable[[], Sequence[str]]) -> str:
        if not self.is_checked("redact"):
            return "Nothing is redacted."
        replaced = preview()
        return listed(f"Replaces {counted(len(replaced), 'value')}.", replaced, _MOST_PREVIEWED)


def stem_of(transcript: Path) -> str:
    """Empty for standard input."""
    return transcript.name.partition(".")[0].strip("-")
