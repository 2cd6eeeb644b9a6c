"""What the user asked to open, and how to judge it."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.rules.judges import Judging, text_judge
from lapse.rules.judges.base import Judge
from lapse.settings import Settings
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript


class Opening(Struct, frozen=True):
    path: Path
    ledger: Path | None = None
    judging: Judging = field(default_factory=Judging)
    thread: str | None = None
    format: str | None = None
    window: int | None = None
    """The model's limit in tokens, in place of any that the log records."""
    suggest: bool | None = False
    """Whether to follow suggested rules too. None means only if there is no ledger."""
    buried: int = Settings().buried

    def start_loading(self) -> Loading:
        return Loading(self.path, self.format)

    def load(self) -> Transcript:
        return self.with_window(self.start_loading().finish())

    def with_window(self, transcript: Transcript) -> Transcript:
        if not self.window:
            return transcript
        return replace(transcript, threads=tuple(replace(t, window=self.window) for t in transcript.threads))

    def diagnose(
        self, transcript: Transcript | None = None, on_progress: Callable[[float], None] | None = None
    ) -> Diagnosis:
        """Under `auto`, the text judge stands in for a judge that fails, and a notice says so."""
        # Imported here, so that the app can paint before it loads the ledger's libraries.
        from lapse.diagnosis.diagnose import diagnose
        from lapse.rules.ledger import find_ledger

        read = transcript or self.load()
        ledger = find_ledger(self.path, read.project, self.ledger, or_here=True)
        suggest = not ledger.rules if self.suggest is None else self.suggest

        def judged_by(judge: Judge) -> Diagnosis:
            with collector_paused():
                return diagnose(read, ledger, judge, on_progress, suggest=suggest, buried=self.buried)

        try:
            return judged_by(self.judging.judge())
        except LapseError as error:
            if self.judging.name != "auto" or self.judging.is_text_alone:
                raise
            diagnosis = judged_by(text_judge())
            self.judging.on_notice(f"{error}. The text judge's verdicts stand.")
            return diagnosis
