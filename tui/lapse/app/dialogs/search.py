"""Says which command a search will run, about how many times and in what workspace, and asks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from textual import on
from textual.widget import Widget
from textual.widgets import Input

from lapse.app.dialogs.base import Form, TextCheckbox, typed_path
from lapse.app.investigation.search import REPLAY, REPLAY_WITH_GUARD, SearchMethod, SearchPlan
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.registry import all_agents
from lapse.replay.adapters import and_earlier_model, choices_in, choose_agent, replay_names
from lapse.replay.incident import Incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Event
from lapse.replay.workspace import Blueprint
from lapse.units import parse_count

_USUAL = Limits()
_AGENT_HINT = "NAME or NAME:MODEL, several with commas; or a command"
_CHECK_HINT = "a test of your own to run after each run; optional"


class SearchChoices(Struct, frozen=True):
    """What the user last entered, which the next form starts from."""

    agent: str = ""
    repo: str = ""
    limits: Limits = _USUAL


class AgreedSearch(NamedTuple):
    plan: SearchPlan
    runners: list[Runner]
    choices: SearchChoices


class SearchForm(Form[AgreedSearch]):
    DEFAULT_CLASSES = "dense"

    def __init__(
        self,
        method: SearchMethod,
        incident: Incident,
        choices: SearchChoices,
        on_event: Callable[[Event], object],
    ) -> None:
        super().__init__(f"{method.verb} {incident.name} at turn {incident.turn}", method.verb)
        self._method, self._incident, self._choices, self._on_event = method, incident, choices, on_event
        self._blueprints: dict[str, Blueprint] = {}
        self._settled_repo = choices.repo
        """The project is read only once its path is whole, since each prefix names a larger folder."""

    def fields(self) -> Iterator[Widget]:
        choices, question = self._choices, self._method.question
        limits, offered = choices.limits, self._incident.offered_check
        yield self.field("agent", "Agent", choices.agent, _AGENT_HINT)
        if question:
            yield self.field("question", question.label, question.default, question.hint)
        yield self.field("repo", "Project", choices.repo, "a folder to copy for each run; optional")
        yield self.field("task", "Task", "", self._incident.task.partition("\n")[0][:200])
        yield self.field("check", "Check", limits.check or "", _CHECK_HINT)
        yield self.field("max-runs", "Most runs", str(limits.max_runs))
        yield self.field("jobs", "At once", str(limits.jobs))
        if offered:
            yield TextCheckbox(f"Use the ledger's test: {one_line(offered)}", id="offered")
        yield TextCheckbox("One run of each slice is enough", limits.deterministic, id="once")
        yield TextCheckbox("Let shell commands really run", limits.allow_shell, id="shell")
        yield TextCheckbox("Use no stored runs", limits.fresh, id="fresh")
        if self._method is REPLAY:
            yield TextCheckbox("Compare with and without the guard", id="guard")

    def preview(self) -> str:
        if self.value("repo") not in ("", self._settled_repo):
            return "Enter or Tab reads the project, and shows what will run."
        plan, runners, _ = self.submit()
        announcements = [runner.announcement(plan.expected_runs(runner)) for runner in runners]
        return "\n".join(filter(None, [self._method.remark, *announcements, *runners[0].incident.warnings]))

    def submit(self) -> AgreedSearch:
        """Makes the runners but starts none, so the preview can call it too."""
        incident = replace(self._incident, task=self.value("task") or self._incident.task)
        choices = SearchChoices(self.value("agent"), self.value("repo"), self._limits())
        if not choices.agent:
            names = ", ".join(replay_names(all_agents()))
            raise LapseError(f"Name the agent to run: {names}, or the command of any agent CLI.")
        method = self._method
        if method is REPLAY and self.is_checked("guard"):
            method = REPLAY_WITH_GUARD
        plan = method.plan(self.value("question") if method.question else "")
        named = choices_in(choices.agent)
        if method is REPLAY:
            named = and_earlier_model(incident, named)
        agents = [choose_agent(incident, choice) for choice in named]
        if choices.repo not in self._blueprints:
            repo = typed_path(choices.repo) if choices.repo else None
            self._blueprints[choices.repo] = Blueprint(incident, repo)
        blueprint = self._blueprints[choices.repo]
        runners = [Runner(incident, agent, choices.limits, self._on_event, blueprint) for agent in agents]
        return AgreedSearch(plan, runners, choices)

    @on(Input.Blurred, "#repo")
    @on(Input.Submitted, "#repo")
    def _settle_repo(self, event: Input.Blurred | Input.Submitted) -> None:
        if self.is_active and event.value.strip() not in ("", self._settled_repo):
            event.prevent_default()  # Nothing runs before the user has seen the preview.
            self._settled_repo = event.value.strip()
            self.show_preview()

    def _limits(self) -> Limits:
        jobs, max_runs = parse_count(self.value("jobs")), parse_count(self.value("max-runs"))
        if not (jobs and max_runs):
            raise LapseError("The most runs, and the runs at once, must each be 1 or more.")
        offered = self._incident.offered_check
        check = offered if offered and self.is_checked("offered") else self.value("check") or None
        once, shell, fresh = map(self.is_checked, ("once", "shell", "fresh"))
        return Limits(
            jobs=jobs, max_runs=max_runs, check=check, deterministic=once, allow_shell=shell, fresh=fresh
        )
