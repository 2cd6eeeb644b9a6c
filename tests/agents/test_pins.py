"""What Lapse says of a pin, against what each real CLI sends to the model."""

import json
import os
import subprocess

import pytest

from lapse.registry import find_agent
from lapse.rules.pin import plan_pin
from lapse.rules.pin_placement import file_for_pins
from lapse.rules.rule import Rule
from tests.agents.offline import Claude, Codex, Copilot, Gemini, Opencode, Pi, save

RULE = Rule("no-tabs", "Never indent with tabs")
CLIS = {
    "claude-code": Claude,
    "codex": Codex,
    "copilot": Copilot,
    "gemini": Gemini,
    "opencode": Opencode,
    "pi": Pi,
}
OLD = "Older rules.\n"
LONG = OLD + "More of them.\n" * 2400
AGENTS, CLAUDE, OVERRIDE = {"AGENTS.md": OLD}, {"CLAUDE.md": OLD}, {"AGENTS.override.md": OLD}


@pytest.fixture
def project(scratch_home):
    """A package inside a repository, below the home as most are."""
    folder = scratch_home.resolve() / "repository" / "package"
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", folder.parent], check=True)
    return folder


@pytest.fixture
def pin_and_start(connect, model, project):
    """Gives the warnings, and whether the model then gets the older rules and the pin."""

    def run(agent, files, to=None):
        cli = connect(CLIS[agent]())
        for name, text in files.items():
            path = project / os.path.expanduser(name)  # noqa: PTH111
            save(path, text + path.read_text() if path.exists() else text)
        pin = plan_pin(RULE, project / (to or file_for_pins(agent, project)), None)
        warnings = " ".join(
            each for each in pin.warnings(agent) if find_agent(agent).title in each.split("will")[0]
        )
        pin.apply()
        words = [cli.program, *cli.headless]
        variables = os.environ | {"PWD": str(project), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        subprocess.run(words, cwd=project, env=variables, input=b"Hi.", check=True, timeout=120)
        sent = json.dumps(model.turns[0].body)
        return warnings, OLD.strip() in sent, RULE.text in sent

    return run


def short(value):
    return "+".join(value) if isinstance(value, dict) else None


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("claude-code", AGENTS),
        ("claude-code", CLAUDE),
        ("codex", AGENTS),
        ("codex", OVERRIDE | {"AGENTS.md": "Unread.\n"}),
        ("codex", CLAUDE | {"~/.codex/config.toml": 'project_doc_fallback_filenames = ["CLAUDE.md"]\n'}),
        ("codex", {"AGENTS.md": LONG, "~/.codex/config.toml": "project_doc_max_bytes = 65536\n"}),
        ("copilot", CLAUDE),
        ("copilot", {"../.github/copilot-instructions.md": OLD}),
        ("pi", CLAUDE),
        ("pi", OVERRIDE),
        ("opencode", CLAUDE),
        ("opencode", {"../CLAUDE.md": OLD}),
        ("gemini", {"GEMINI.md": OLD}),
        ("gemini", AGENTS | {".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'}),
    ],
    ids=short,
)
def test_the_recommended_file_arrives_with_the_older_rules(pin_and_start, agent, files):
    assert pin_and_start(agent, files) == ("", True, True)


@pytest.mark.parametrize(
    ("agent", "files", "to"),
    [
        ("claude-code", AGENTS | {"CLAUDE.md": "@AGENTS.md\n"}, "AGENTS.md"),
        ("claude-code", AGENTS | {"CLAUDE.md": ""}, "AGENTS.md"),
        ("claude-code", AGENTS | {"~/.claude/CLAUDE.md": "Mine.\n"}, "AGENTS.md"),
        ("copilot", AGENTS, ".github/copilot-instructions.md"),
        ("copilot", {"../GEMINI.md": OLD}, "CLAUDE.md"),
        ("pi", {"../CLAUDE.md": OLD}, "AGENTS.md"),
        ("gemini", AGENTS | {"GEMINI.md": "@./AGENTS.md\n"}, "AGENTS.md"),
        ("gemini", AGENTS | {".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'}, "GEMINI.md"),
    ],
    ids=short,
)
def test_another_file_that_does_as_well_gets_no_warning(pin_and_start, agent, files, to):
    assert pin_and_start(agent, files, to) == ("", True, True)


@pytest.mark.parametrize(
    ("agent", "files", "to"),
    [
        ("claude-code", AGENTS, "CLAUDE.md"),
        ("claude-code", AGENTS, ".claude/CLAUDE.md"),
        ("claude-code", {"../AGENTS.md": OLD}, "CLAUDE.local.md"),
        ("codex", AGENTS, "AGENTS.override.md"),
        ("pi", CLAUDE, "AGENTS.md"),
        ("opencode", CLAUDE, "AGENTS.md"),
        ("opencode", {"../CLAUDE.md": OLD}, "AGENTS.md"),
    ],
    ids=short,
)
def test_a_file_that_hides_the_older_rules_is_warned_of(pin_and_start, agent, files, to):
    warnings, *arrived = pin_and_start(agent, files, to)
    assert arrived == [False, True]
    assert f"will stop loading {next(iter(files))}" in warnings


@pytest.mark.parametrize(
    ("agent", "files", "to"),
    [
        ("claude-code", {"../CLAUDE.md": OLD}, "AGENTS.md"),
        (
            "claude-code",
            CLAUDE | {".claude/rules/api.md": "---\npaths: [api/**]\n---\n"},
            ".claude/rules/api.md",
        ),
        ("codex", OVERRIDE, "AGENTS.md"),
        ("codex", {"AGENTS.md": LONG}, "AGENTS.md"),
        ("codex", {"../AGENTS.md": LONG}, "AGENTS.md"),
        ("copilot", AGENTS, "AGENTS.override.md"),
        ("pi", AGENTS, "CLAUDE.md"),
        ("opencode", {"../AGENTS.md": OLD}, "CLAUDE.md"),
        ("gemini", {"GEMINI.md": OLD}, "AGENTS.md"),
    ],
    ids=short,
)
def test_a_pin_that_goes_unseen_is_warned_of(pin_and_start, agent, files, to):
    warnings, *arrived = pin_and_start(agent, files, to)
    assert arrived == [True, False]
    assert "not see the pin" in warnings
