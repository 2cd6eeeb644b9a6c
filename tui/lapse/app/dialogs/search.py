"""Says which command a search will run, about how many times and in what workspace, and asks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from textual import on
from textual.widget import Widget
from textual.widgets import Input

from lapse.app.dialogs.base import Form, Tick, typed_path
from lapse.app.investigation.methods import Method, Plan
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.replay.agents import AGENT_NAMES, choices_in, choose_agent
from lapse.replay.incident import Incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Event
from lapse.replay.workspace import Blueprint
from lapse.units import parse_count

_USUAL = Limits()


class Choices(Struct, frozen=True):
    """What the user last entered, which the next form starts from."""

    agent: str = ""
    repo: str = ""
    limits: Limits = _USUAL


class Agreed(NamedTuple):
    plan: Plan
    runners: list[Runner]
    choices: Choices


class SearchForm(Form[Agreed]):
    DEFAULT_CLASSES = "dense"

    def __init__(
        self, method: Method, incident: Incident, choices: Choices, on_event: Callable[[Event], object]
    ) -> None:
        super().__init__(f"{method.verb} {incident.rule.id} at turn {incident.turn}", method.verb)
        self._method, self._incident, self._choices, self._on_event = method, incident, choices, on_event
        self._blueprints: dict[str, Blueprint] = {}
        self._settled_repo = choices.repo
        """Reading a project takes long, and each prefix of its path names a larger folder."""

    def fields(self) -> Iterator[Widget]:
        limits, offered = self._choices.limits, self._incident.offered_check
        yield self.field(
            "agent", "Agent", self._choices.agent, "NAME or NAME:MODEL, several with commas; or a command"
        )
        if question := self._method.question:
            yield self.field("answer", question.label, question.default, question.hint)
        yield self.field("repo", "Project", self._choices.repo, "a folder to copy for each run; optional")
        yield self.field("task", "Task", "", self._incident.task.partition("\n")[0][:200])
        yield self.field(
            "check", "Check", limits.check or "", "a test of your own to run after each run; optional"
        )
        yield self.field("max-runs", "Most runs", str(limits.max_runs))
        yield self.field("jobs", "At once", str(limits.jobs))
        if offered:
            yield Tick(f"Use the ledger's test: {one_line(offered)}", id="offered")
        yield Tick("One run of each slice is enough", limits.deterministic, id="once")
        yield Tick("Let shell commands really run", limits.allow_shell, id="shell")
        yield Tick("Use no stored runs", limits.fresh, id="fresh")

    def outlook(self) -> str:
        if self.value("repo") not in ("", self._settled_repo):
            return "Enter or Tab reads the project, and shows what will run."
        plan, runners, _ = self.submit()
        announcements = [runner.announcement(plan.expected_runs(runner)) for runner in runners]
        return "\n".join([*announcements, *runners[0].incident.warnings])

    def submit(self) -> Agreed:
        incident = replace(self._incident, task=self.value("task") or self._incident.task)
        choices = Choices(self.value("agent"), self.value("repo"), self._limits())
        if not choices.agent:
            raise LapseError(
                f"Name the agent to run: {', '.join(AGENT_NAMES)}, or the command of any agent CLI."
            )
        plan = self._method.plan(self.value("answer") if self._method.question else "")
        agents = [choose_agent(incident, choice) for choice in choices_in(choices.agent)]
        if choices.repo not in self._blueprints:
            self._blueprints[choices.repo] = Blueprint(
                incident, typed_path(choices.repo) if choices.repo else None
            )
        blueprint = self._blueprints[choices.repo]
        return Agreed(
            plan,
            [Runner(incident, agent, choices.limits, self._on_event, blueprint) for agent in agents],
            choices,
        )

    @on(Input.Blurred, "#repo")
    @on(Input.Submitted, "#repo")
    def _settle_repo(self, event: Input.Blurred | Input.Submitted) -> None:
        if self.is_active and event.value.strip() not in ("", self._settled_repo):
            event.prevent_default()  # Nothing runs before the user has seen the outlook.
            self._settled_repo = event.value.strip()
            self.look_ahead()

    def _limits(self) -> Limits:
        jobs, max_runs = parse_count(self.value("jobs")), parse_count(self.value("max-runs"))
        if not (jobs and max_runs):
            raise LapseError("The most runs, and the runs at once, must each be 1 or more.")
        offered = self._incident.offered_check
        check = offered if offered and self.is_checked("offered") else self.value("check") or None
        ticks = {"deterministic": "once", "allow_shell": "shell", "fresh": "fresh"}
        limits = replace(self._choices.limits, jobs=jobs, max_runs=max_runs, check=check)
        return replace(limits, **{name: self.is_checked(tick) for name, tick in ticks.items()})
