"""What the user asked to open, and how to judge it."""

from pathlib import Path

from msgspec import Struct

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

    def start_loading(self) -> Loading:
        return Loading(self.path)

    def load(self) -> Transcript:
        return self.start_loading().finish()

    def diagnose(
        self, transcript: Transcript | None = None, on_progress: Progress | None = None
    ) -> Diagnosis:
        transcript = transcript or self.load()
        ledger = find_ledger(self.path, transcript.project, self.ledger)
        with collector_paused():
            return diagnose(transcript, ledger, choose_judge(self.judge), on_progress)
