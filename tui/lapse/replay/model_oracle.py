"""Has a model judge the runs of a rule that no pattern can express."""

from collections.abc import Sequence
from threading import Event

from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.replay.adapters.base import Job
from lapse.replay.incident import CONTINUE, Incident
from lapse.replay.runs import Outcome
from lapse.rules.judges.asker import Asker, batches
from lapse.rules.judges.models import Model
from lapse.rules.judges.questions import violations_question
from lapse.transcript.entry import FROM_MODEL, Entry, Kind


class ModelOracle:
    """The user agrees to its calls along with the runs. Its rulings are stored with them."""

    def __init__(self, incident: Incident, model: Model, stop: Event) -> None:
        self._rule, self.key = incident.rule, model.key
        self._asker = Asker(model, incident.diagnosis.transcript, stop)
        self.announcement = (
            f"As {self._rule.id} has no pattern, {model.title} then judges each run as a plain model. "
            "It is sent the rule, the task and what the run did, redacted: about as many tokens as it wrote."
        )
        self.note = f"The outcomes are the model's (through {model.title}), and not a pattern's or a test's."

    def judge(self, job: Job, entries: Sequence[Entry], patch: str) -> tuple[Outcome, str]:
        """Returns a run's outcome, and the reason for it."""
        asked = [entry for entry in job.history if entry.is_human][-1:]
        if job.task != CONTINUE:
            asked = [Entry(Kind.PROMPT, job.task)]
        done = [entry for entry in entries if entry.kind in FROM_MODEL]
        if patch:
            done.append(Entry(Kind.REPLY, patch))
        question = violations_question(enumerate([*asked, *done], 1), [self._rule.text])
        try:
            answers = [self._asker.send(batch) for batch in batches(question)]
        except LapseError as error:
            return Outcome.FAILED, f"the model could not judge it: {error}"
        quotes = [claim.quote for answer in answers for claim in answer.claims]
        if quotes:
            return Outcome.VIOLATED, f"the model says that this breaks the rule: {one_line(quotes[0])}"
        if any(answer.rejected for answer in answers):
            return Outcome.FAILED, "the model says that it broke the rule, but quotes nothing that it did"
        return Outcome.CLEAN, "the model says that nothing it did breaks the rule"
