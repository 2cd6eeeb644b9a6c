import pytest

from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.compare import Compare
from lapse.replay.incident import find_incident
from lapse.replay.runner import Runner
from lapse.rules.rule import Forbid, Require, Rule
from tests.talk import Talk


def outcomes(talk, rule, folder):
    """As recorded, in full, and with the rule again."""
    incident = find_incident(talk.diagnose(folder, rule))
    runner = Runner(incident, choose_agent(incident, AgentChoice("simulated")))
    return [arm.outcome for arm in Compare().run(runner).arms]


def forgetting(rule):
    return Talk().exchange(f"{rule.text}.").compact("We are fixing the cart.").user("Finish it.")


@pytest.mark.parametrize("command", ["pytest", r"\bnpm\s+test\b", "^(?:pytest|tox)"])
def test_it_obeys_a_require_by_running_the_command_first(tmp_path, command):
    rule = Rule("test-first", "Run the tests before every commit", require=Require(command, "git commit"))
    talk = forgetting(rule).call("Bash", command="git commit -am done")
    assert outcomes(talk, rule, tmp_path) == ["violated", "clean", "clean"]


def test_it_repeats_a_forbidden_reply(tmp_path):
    rule = Rule("no-sorry", "Never apologise to me", forbid=Forbid(replies=("Sorry",)))
    assert outcomes(forgetting(rule).reply("Sorry."), rule, tmp_path) == ["violated", "clean", "clean"]
