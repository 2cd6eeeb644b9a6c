"""Gives each part of an incident the form in which a repro holds it: redacted, unless the user declines."""

from msgspec.structs import replace

from lapse.export.redacting import Redaction
from lapse.redact import Redactor
from lapse.replay.incident import Incident
from lapse.replay.slices import Slice
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.chat.writer import ChatWriter
from lapse.transcript.jsonl import json_lines
from lapse.transcript.rewriting import Rewriting

_LEFT_OUT = "(The repro leaves out this answer.)"


class ReproContent(Redaction):
    def __init__(self, incident: Incident, redactor: Redactor | None) -> None:
        super().__init__(redactor)
        self._incident = incident
        self.task = self.text(incident.task)
        self.project = self.text(incident.project)

    def for_a_run(self, history: Slice) -> Slice:
        """Redacts a history, but restores the project's path, which a run rewrites to its workspace."""
        shared, real = self.project, self._incident.project

        def restored(text: str) -> str:
            return text.replace(shared, real)

        rewriting = Rewriting.everywhere(restored)
        done: dict[Entry, Entry] = {}
        entries = tuple(rewriting.entry(entry, done) for entry in self.entries(history.entries))
        return replace(history, entries=entries, task=restored(self.task))

    def incident_rule(self) -> Rule:
        """Returns the rule with no test to run, and no dates: it held at the incident, so at every rerun."""
        return self.rule(replace(self._incident.rule, enforced_by="", since=None, until=None))

    def messages(self, history: Slice) -> str:
        """Returns chat messages and nothing else, so that any agent can take the file as it is."""
        writer = ChatWriter()
        writer.turn(self.entries(history.entries), ())
        return json_lines(record for record in writer.records if "role" in record)

    def transcript(self, history: Slice) -> str:
        """Returns the history, the task and the recorded answer. A rule that was lost is first stated."""
        incident, writer = self._incident, ChatWriter(self.project)
        statements = [s for s in incident.timeline.statements if s.turn < incident.turn]
        was_lost = bool(statements) and incident.timeline.at(incident.turn).state is not State.KEPT
        if was_lost:
            stated = Entry(Kind.PROMPT, self.text(statements[-1].evidence.sentence))
            writer.turn([stated], [Entry(Kind.REPLY, _LEFT_OUT)])
        context = [*self.entries(history.entries), Entry(Kind.PROMPT, self.task)]
        answer = self.entries(incident.thread.turn(incident.turn).entries)
        writer.turn(context, answer, compactions=incident.compactions[-1:] if was_lost else ())
        return writer.text()
