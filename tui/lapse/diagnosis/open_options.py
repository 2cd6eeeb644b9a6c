"""What the user asked to open, and how to judge it.

This is the one way to a diagnosis: every command, the app and the Python API call `OpenOptions.diagnose`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from lapse.diagnosis.marks import load_mark
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.rules.judges import Judging, text_judge
from lapse.rules.judges.base import Judge
from lapse.rules.rule import Ledger
from lapse.settings import BURIED_TOKENS, settings
from lapse.transcript.loading import Loading, collector_paused
from lapse.transcript.model import Transcript

if TYPE_CHECKING:
    from lapse.diagnosis.opinion import Opinion, Sought
    from lapse.rules.judges.asker import Asker

Result = TypeVar("Result")

NO_PATH = Path("\0")
"""Stands in options that are for many transcripts, or for one yet to be chosen. No file has this name."""


class OpenOptions(Struct, frozen=True):
    path: Path = NO_PATH
    ledger: Path | None = None
    judging: Judging = field(default_factory=Judging)
    thread: str | None = None
    format: str | None = None
    window: int | None = None
    """The model's limit in tokens, in place of any that the log records."""
    suggest: bool | None = False
    """Whether to follow suggested rules too. None means only if there is no ledger."""
    suggest_all: bool = False
    """Whether to follow every suggestion, and not only the likeliest few."""
    buried: int = BURIED_TOKENS
    answers_suggestions: bool = False
    """Whether the answer line may name a suggested rule. Showing them in the app does not set it."""
    reads_mark: bool = False
    """Whether the incident that the user marked in this transcript comes first."""
    names_judge_command: bool = False
    """Whether the judge command was given for this run, and does not just stand in the settings."""
    sought: "tuple[Sought, ...]" = ()
    """What a model that was named for this run is asked to find. It judges the summaries in any case."""

    @property
    def names_model(self) -> bool:
        return self.judging.names_agent or self.names_judge_command

    @classmethod
    def from_settings(cls, on_notice: Callable[[str], None] = lambda _: None) -> "OpenOptions":
        """Returns the options that the user's settings file gives."""
        chosen = settings()
        models = Path(chosen.models) if chosen.models else None
        return cls(
            judging=Judging(chosen.judge, chosen.judge_cmd, models, on_notice),
            buried=chosen.buried,
            reads_mark=True,
        )

    def for_many(self) -> "OpenOptions":
        """Returns the options for a scan. A judge command may cost money, so a setting alone starts none."""
        command = self.judging.command if self.names_judge_command else None
        name = "auto" if self.judging.names_agent else self.judging.name
        judging = replace(self.judging, name=name, command=command)
        return replace(self, judging=judging, reads_mark=False, sought=())

    def fingerprint(self) -> str:
        """Returns a text that changes with each option that can change a diagnosis."""
        options = asdict(replace(self, path=NO_PATH, thread=None))
        options["ledger"] = self.ledger and self.ledger.absolute()
        options["judging"] = self.judging.fingerprint()
        return repr(options)

    def start_loading(self) -> Loading:
        return Loading(self.path, self.format)

    def load(self) -> Transcript:
        return self.with_window(self.start_loading().finish())

    def with_window(self, transcript: Transcript) -> Transcript:
        if not self.window:
            return transcript
        return replace(transcript, threads=tuple(replace(t, window=self.window) for t in transcript.threads))

    def diagnose(
        self,
        transcript: Transcript | None = None,
        on_progress: Callable[[float], None] | None = None,
        ledger: Ledger | None = None,
    ) -> Diagnosis:
        """Diagnoses the transcript against the ledger. Each is read from its file unless it is given.

        Under `auto`, the text judge stands in for a judge that fails, and a notice says so.
        """
        # Imported here, so that the app can paint before it loads the ledger's libraries.
        from lapse.diagnosis.diagnose import diagnose
        from lapse.rules.ledger import find_ledger

        read = transcript or self.load()
        rules = ledger or find_ledger(self.path, read.project, self.ledger, or_here=True)
        suggest = not rules.rules if self.suggest is None else self.suggest

        mark = load_mark(self.path) if self.reads_mark and self.path != NO_PATH else None

        def judged_by(judge: Judge) -> Diagnosis:
            with collector_paused():
                found = diagnose(
                    read,
                    rules,
                    judge,
                    on_progress,
                    suggest=suggest,
                    suggest_all=self.suggest_all,
                    buried=self.buried,
                )
            return replace(found, answers_suggestions=self.answers_suggestions, mark=mark)

        def judged_with(asker: "Asker") -> Diagnosis:
            from lapse.rules.judges.summaries import ModelJudge

            found = judged_by(ModelJudge(asker, text_judge()))
            if not self.names_model:
                return found
            return replace(found, opinion=self._opinion_on(found, asker, suggest=suggest))

        try:
            return self._consult(read, judged_with) or judged_by(self.judging.judge())
        except LapseError as error:
            if self.judging.name != "auto" or self.judging.is_text_alone:
                raise
            diagnosis = judged_by(text_judge())
            self.judging.on_notice(f"{error}. The text judge's verdicts stand.")
            return diagnosis

    def opinion(self, transcript: Transcript, sought: "Sought") -> "Opinion | None":
        """Asks the model that was named for this run, if any, for one sort of claim that needs no ledger."""
        if not self.names_model:
            return None
        from lapse.diagnosis.opinion import gather_opinion

        thread = transcript.thread(self.thread)
        return self._consult(
            transcript, lambda asker: gather_opinion(asker, transcript, [sought], thread=thread)
        )

    def _consult(self, transcript: Transcript, work: "Callable[[Asker], Result]") -> Result | None:
        """Does the work from the cache. If that leaves questions, and the user agrees, does it again live."""
        model = self.judging.model(transcript.format)
        if model is None:
            return None
        from lapse.rules.judges.asker import Asker

        asker = Asker(model, transcript, self.judging.stop)
        result = work(asker)
        if asker.unsent and self.judging.confirm(asker.announcement()):
            asker.may_send, asker.unsent = True, []
            return work(asker)
        return result

    def _opinion_on(self, diagnosis: Diagnosis, asker: "Asker", *, suggest: bool) -> "Opinion | None":
        from lapse.diagnosis.opinion import gather_opinion

        # Whoever has a ledger has said what the rules are.
        finds_rules = suggest or not diagnosis.ledger.rules
        unchecked = {r.rule: r.timelines for r in diagnosis.accepted().rules if not r.rule.checked}
        needed = {"rule": finds_rules, "correction": True, "violation": finds_rules or bool(unchecked)}
        sought = [each for each in self.sought if needed[each]]
        try:
            return gather_opinion(asker, diagnosis.transcript, sought, unchecked)
        except LapseError as error:
            if self.judging.name != "auto":
                raise
            # A command may have been written for summaries alone, and its verdicts on those still count.
            self.judging.on_notice(f"{error}. Only its verdicts on the summaries are used.")
            return None
