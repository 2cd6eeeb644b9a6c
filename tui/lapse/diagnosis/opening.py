"""What the user asked to open, and how to judge it."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.diagnose import Progress, diagnose
from lapse.diagnosis.result import Diagnosis
from lapse.rules.judges import choose_judge
from lapse.rules.ledger import find_ledger
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript


class Opening(Struct, frozen=True):
    path: Path
    ledger: Path | None = None
    judge: str = "auto"
    thread: str | None = None
    format: str | None = None
    window: int | None = None
    """The model's limit in tokens, in place of any that the log records."""

    def start_loading(self) -> Loading:
        return Loading(self.path, self.format)

    def load(self) -> Transcript:
        return self.with_window(self.start_loading().finish())

    def with_window(self, transcript: Transcript) -> Transcript:
        if not self.window:
            return transcript
        return replace(transcript, threads=tuple(replace(t, window=self.window) for t in transcript.threads))

    def diagnose(
        self, transcript: Transcript | None = None, on_progress: Progress | None = None
    ) -> Diagnosis:
        transcript = transcript or self.load()
        ledger = find_ledger(self.path, transcript.project, self.ledger)
        with collector_paused():
            return diagnose(transcript, ledger, choose_judge(self.judge), on_progress)
