"""Says which command a search will run and about how many times, and asks."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from textual.widget import Widget

from lapse.app.dialogs.base import Form, Tick, typed_path
from lapse.errors import LapseError
from lapse.replay.agents import AGENT_NAMES, choose_agent
from lapse.replay.incident import Incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Event


class Choices(Struct, frozen=True):
    """What the user last entered, which the next form starts from."""

    agent: str = ""
    repo: str = ""
    deterministic: bool = False


class SearchForm(Form[tuple[Runner, Choices]]):
    def __init__(
        self,
        verb: str,
        incident: Incident,
        choices: Choices,
        expected_runs: Callable[[Runner], int],
        on_event: Callable[[Event], object],
    ) -> None:
        super().__init__(f"{verb} {incident.rule.id} at turn {incident.turn}", verb)
        self._incident, self._choices = incident, choices
        self._expected_runs, self._on_event = expected_runs, on_event

    def fields(self) -> Iterator[Widget]:
        hint = f"{', '.join(AGENT_NAMES)}, or a command such as: my-agent --history {{history}}"
        yield self.field("agent", "Agent", self._choices.agent, hint)
        yield self.field("repo", "Project", self._choices.repo, "a folder to copy for each run; optional")
        yield Tick("One run of each slice is enough", self._choices.deterministic, id="once")

    def outlook(self) -> str:
        runner, _ = self.submit()
        return "\n\n".join([runner.announcement(self._expected_runs(runner)), *self._incident.warnings])

    def submit(self) -> tuple[Runner, Choices]:
        choices = Choices(self.value("agent"), self.value("repo"), self.is_checked("once"))
        if not choices.agent:
            raise LapseError(
                f"Name the agent to run: {', '.join(AGENT_NAMES)}, or the command of any agent CLI."
            )
        named = choices.agent in AGENT_NAMES
        agent = choose_agent(
            self._incident, choices.agent if named else None, None if named else choices.agent
        )
        repo = typed_path(choices.repo) if choices.repo else None
        return Runner(
            self._incident, agent, Limits(deterministic=choices.deterministic), self._on_event, repo
        ), choices
