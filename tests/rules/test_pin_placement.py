import subprocess

import pytest
from msgspec.structs import replace

from lapse.diagnosis.remedies import remedy
from lapse.rules.ledger import ledger_in
from lapse.rules.pin import files_pinning, plan_pin
from lapse.rules.pin_placement import file_for_pins, file_for_transcript, pin_command
from lapse.rules.rule import Rule
from tests.agents.offline import save
from tests.replay.incidents import many_prompts
from tests.talk import NO_LOCK

RULE = Rule("no-tabs", "Never indent with tabs", scope=("src/**",))
OWN = ".claude/rules/lapse.md"


@pytest.fixture(autouse=True)
def _in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def warnings(tmp_path, to, agent=None):
    return plan_pin(RULE, (tmp_path / to).relative_to(tmp_path), None).warnings(agent)


@pytest.mark.parametrize(
    ("agent", "there", "best"),
    [
        ("claude-code", "AGENTS.md", OWN),
        ("codex", "CLAUDE.md", "AGENTS.md"),
        ("codex", "AGENTS.override.md", "AGENTS.override.md"),
        ("pi", "CLAUDE.md", "CLAUDE.md"),
        ("opencode", "README.md", "AGENTS.md"),
        ("gemini", "AGENTS.md", "GEMINI.md"),
        ("chat", "README.md", "AGENTS.md"),
    ],
)
def test_the_file_is_one_that_the_agent_loads(tmp_path, agent, there, best):
    save(tmp_path / there, "Be brief.\n")
    assert file_for_pins(agent, tmp_path) == file_for_transcript(agent, str(tmp_path)) == best


@pytest.mark.parametrize("project", ["", "C:\\work", "/no/such/project", "/a\0b"])
def test_a_project_from_elsewhere_gets_the_usual_file(tmp_path, project):
    save(tmp_path / "CLAUDE.md", "Be brief.\n")
    assert file_for_transcript("pi", project) == "AGENTS.md"


@pytest.mark.parametrize("setting", ['{"context": {"fileName": ["../../.profile", 3]}}', "{broken", "[]"])
def test_a_projects_settings_cannot_send_the_pin_elsewhere(tmp_path, setting):
    save(tmp_path / ".gemini/settings.json", setting)
    assert file_for_pins("gemini", tmp_path) == "GEMINI.md"


def test_rules_hidden_from_any_agent_are_warned_of(tmp_path):
    save(tmp_path / "CLAUDE.md", "Be brief.\n")
    assert warnings(tmp_path, "AGENTS.md", "codex") == [
        "opencode and pi will stop loading CLAUDE.md once AGENTS.md is written, and lose the rules there. "
        "Pin it in CLAUDE.md instead."
    ]


def test_a_link_is_the_file_that_it_leads_to(tmp_path):
    save(tmp_path / "AGENTS.md", "Be brief.\n")
    (tmp_path / "CLAUDE.md").symlink_to("AGENTS.md")
    assert warnings(tmp_path, "AGENTS.md") == warnings(tmp_path, "CLAUDE.md") == []


def test_a_file_that_nothing_loads_is_warned_of_until_it_is_imported(tmp_path):
    save(tmp_path / "CLAUDE.md", "Never write `@NOTES.md`.\n")
    assert warnings(tmp_path, "NOTES.md") == ["No agent that Lapse knows loads NOTES.md by itself."]
    save(tmp_path / "CLAUDE.md", "See @NOTES.md and @CLAUDE.md\n")
    assert warnings(tmp_path, "NOTES.md") == []


def test_a_pin_above_codexs_limit_costs_the_text_below_it(tmp_path):
    file = tmp_path / "AGENTS.md"
    plan_pin(RULE, file, None).apply()
    file.write_text(file.read_text() + "Be brief.\n" * 4000)
    (warning,) = warnings(tmp_path, "AGENTS.md")
    assert warning.startswith("Codex will read only the first 32,768 of the 40,")
    assert "not see the text at its end" in warning


def test_claudes_rules_file_is_a_steering_file_like_the_others(tmp_path):
    save(tmp_path / OWN, "<!-- decision: be-brief -->\nReason: nobody reads it.\n")
    assert [rule.source for rule in ledger_in(tmp_path).rules] == [OWN]
    plan_pin(RULE, tmp_path / OWN, tmp_path / "lapse.yaml").apply()
    assert "read `lapse.yaml`" in (tmp_path / OWN).read_text()
    for ledger in ("lapse.yaml", OWN):
        assert files_pinning(RULE.id, tmp_path / ledger) == [tmp_path / OWN]


@pytest.mark.parametrize("rule_id", ["a && b", "it's $HOME", "x`id`'y", "two\nlines  é", "--yes"])
def test_a_shell_hands_the_printed_id_over_as_it_is(tmp_path, rule_id):
    diagnosis = many_prompts(3, compacted_at=2).diagnose(tmp_path, replace(NO_LOCK, id=rule_id))
    printed = remedy(diagnosis.incident, diagnosis.transcript).split("`")[1]
    assert printed == pin_command(rule_id, OWN)
    script = f"lapse() {{ printf '%s\\0' \"$@\"; }}; {printed}"
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    assert words.split("\0")[2:-1] in ([rule_id, "--to", OWN], ["--to", OWN, "--", rule_id])
