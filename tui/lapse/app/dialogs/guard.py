"""The form that installs the guard, tells how it is doing, or takes it out."""

import os
from collections.abc import Iterator
from pathlib import Path

from textual.widget import Widget

from lapse.app import keys
from lapse.app.dialogs.base import Form, TextCheckbox
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.guard.installing import Change, agents_with_hooks, hooks_of, plan_install, plan_uninstall
from lapse.guard.status import status_of
from lapse.registry import Agent
from lapse.units import counted


class GuardForm(Form[str]):
    """Its answer is the sentence that says what was done, and what is left to do."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, diagnosis: Diagnosis) -> None:
        if diagnosis.ledger.path is None:
            how = f"Press {keys.MARK_INCIDENT.label} on an action to make one."
            raise LapseError(f"The guard needs a ledger of rules. {how}")
        super().__init__("Guard the rules inside an agent", "Write")
        self._diagnosis, self._ledger = diagnosis, diagnosis.ledger.path

    def fields(self) -> Iterator[Widget]:
        transcript, names = self._diagnosis.transcript, [agent.name for agent in agents_with_hooks()]
        # The session may come from another machine, where its project was.
        project = transcript.project if os.path.isdir(transcript.project) else self._ledger.absolute().parent  # noqa: PTH112
        yield self.field(
            "agent", "Agent", transcript.format if transcript.format in names else "", ", ".join(names)
        )
        yield self.field("project", "Project", str(project))
        yield TextCheckbox("For all my projects, each with its own ledger", id="user")
        yield TextCheckbox("Take the guard out", id="remove")

    def preview(self) -> str:
        change = self._change()
        if change.diff:
            rules = self._diagnosis.ledger.rules
            checked = sum(rule.checks_calls for rule in rules)
            does = f"It restores {counted(len(rules), 'rule')}, and checks calls against {checked}."
            return change.diff if self.is_checked("remove") else f"{does} PgDn scrolls.\n{change.diff}"
        if self.is_checked("remove"):
            return f"{change.file} holds no guard."
        status = status_of(change.agent, self._project(), change.file)
        return "\n".join([f"The guard is {status.headline}.", *status.details()])

    def submit(self) -> str:
        change = self._change()
        change.apply()
        if self.is_checked("remove"):
            return f"{change.file} now holds no guard."
        status = status_of(change.agent, self._project(), change.file)
        advice = "" if status.is_live else f" {status.trust.advice} Press {keys.GUARD.label} to check on it."
        return f"The guard is {status.headline}.{advice}"

    def _change(self) -> Change:
        agent, project = self._agent(), None if self.is_checked("user") else self._project()
        if self.is_checked("remove"):
            return plan_uninstall(agent, project or Path.home(), hooks_of(agent).file(project))
        return plan_install(agent, self._ledger, project)

    def _agent(self) -> Agent:
        for agent in agents_with_hooks():
            if self.value("agent") in (agent.name, *agent.aliases):
                return agent
        raise LapseError(f"Name one of {', '.join(agent.name for agent in agents_with_hooks())}.")

    def _project(self) -> Path:
        folder = self.path("project", "project's folder").absolute()
        if not os.path.isdir(folder):  # noqa: PTH112 (Path raises on a name that is too long)
            raise LapseError("is no folder", folder)
        return folder
