"""The descriptors of the built-in agents, and the names that they go by."""

import json
import re
from pathlib import Path

import pytest

import lapse as package
from lapse.registry import built_in_agents, check_descriptor
from lapse.replay.adapters import choices_in
from lapse.transcript.tools import actions_of

SOURCE = Path(package.__file__).parent
SAMPLE = Path(__file__).parents[2] / "sample_transcripts/global-lock.jsonl"
LEDGER = SAMPLE.with_suffix(".lapse.yaml")
NAMES = ["claude", "claude-code"]


@pytest.mark.parametrize("agent", built_in_agents(), ids=lambda agent: agent.name)
def test_a_built_in_agent_passes_the_checks_for_a_plugin_and_names_only_its_own_folder(agent):
    check_descriptor(agent, tuple(other for other in built_in_agents() if other is not agent))

    assert len(set(re.findall(r"lapse\.agents\.(\w+)", repr(agent)))) == 1


def test_every_folder_is_in_the_registry():
    folders = {file.parent.name for file in SOURCE.glob("agents/*/__init__.py")}

    assert {agent.reader.split(".")[2] for agent in built_in_agents()} == folders


@pytest.mark.parametrize("agent", built_in_agents(), ids=lambda agent: agent.name)
def test_no_agent_changes_what_anothers_tool_does(agent):
    arguments = {"path": "a.py", "command": "ls", "content": "new", "old_string": "old", "new_string": "new"}
    tools = agent.load(agent.dialect).tools

    assert [name for name, read in tools.items() if actions_of(name, arguments) != read(arguments)] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_format_goes_by_any_alias(lapse, name):
    assert json.loads(lapse("report", SAMPLE, "--format", name, "--json").stdout)["format"] == "claude-code"


@pytest.mark.parametrize("name", NAMES)
def test_a_pin_goes_by_any_alias(lapse, name):
    done = lapse("rules", "pin", "no-global-lock", "--ledger", LEDGER, "--agent", name, "--dry-run", "--json")

    assert json.loads(done.stdout)["file"] == ".claude/rules/lapse.md"


@pytest.mark.parametrize("name", NAMES)
def test_a_replay_goes_by_any_alias_and_reports_the_same_name(lapse, name):
    options = ["--agent-path", "/usr/bin/false", "--max-runs", "1", "--yes", "--json"]

    done = lapse("replay", SAMPLE, "--agent", f"{name}:haiku", *options)

    assert json.loads(done.stdout)["agent"] == "claude:haiku"


@pytest.mark.parametrize("name", NAMES)
def test_a_native_repro_goes_by_any_alias(lapse, tmp_path, name):
    lapse("minimize", SAMPLE, "--agent", "simulated", "--yes", "--out", "repro", "--native", name)

    assert (tmp_path / "repro/claude-code.jsonl").is_file()


@pytest.mark.parametrize("name", NAMES)
def test_the_setting_takes_an_alias_for_a_name_and_not_for_a_command(name):
    (choice,) = choices_in(f"{name}:haiku")

    assert (choice.command, choice.model) == (None, "haiku")


def test_an_agent_that_cannot_replay_is_told_from_an_unknown_one(lapse):
    assert "Lapse cannot replay on opencode" in lapse("replay", SAMPLE, "--agent", "opencode").stderr
    assert "there is no agent 'nobody'" in lapse("replay", SAMPLE, "--agent", "nobody").stderr
