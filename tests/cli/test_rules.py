import json

import pytest

from lapse.cli.rules import SUBCOMMANDS


def listed(lapse):
    return json.loads(lapse("rules", "list", "--json").stdout)["rules"]


@pytest.fixture
def no_push(lapse):
    lapse("rules", "add", "Never push", "--id", "no-push", "--forbid-command", "git push")


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_help_has_an_example(lapse, name):
    assert f"  lapse rules {name} " in lapse("rules", name, "--help").stdout


def test_add_takes_a_forbid_from_the_words_and_says_so(lapse):
    assert "taken from the rule's words" in lapse("rules", "add", "Don't touch anything under legacy/").stdout
    assert lapse("check", stdin="--- a/legacy/a\n+++ b/legacy/a\n@@\n+x\n").exit_code == 1
    assert "(not checked)" in lapse("rules", "add", "Don't touch vendor/", "--no-infer").stdout


def test_add_has_an_option_for_every_key(lapse):
    options = (
        "--id a --reason b --scope c --topic d --source e --forbid-code f --forbid-path g --forbid-read h "
        "--forbid-tool i --forbid-command j --forbid-reply k --require l --before m --unless approved "
        "--since 2020-01-01 --until 2020-01-02T03:00+01:00 --enforced-by n --statement o --guard log"
    )
    rule = json.loads(lapse("rules", "add", "Text", *options.split(), "--json").stdout)["rule"]
    assert listed(lapse) == [rule]
    assert all(rule.values())
    assert all(rule["forbid"].values())
    assert "  require          l before m\n" in lapse("rules", "list").stdout


def test_add_uses_the_ledger_that_is_there(lapse, tmp_path):
    (tmp_path / "DECISIONS.md").write_text("<!-- decision: old -->\n")
    lapse("rules", "add", "Be brief", "--id", "new")
    assert [rule["id"] for rule in listed(lapse)] == ["old", "new"]
    assert not (tmp_path / "lapse.yaml").exists()


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["add", "Never push"], "already has this rule"),
        (["add", "Other", "--id", "no-push"], "already has a rule"),
        (["add", " "], "has no text"),
        (["add", "A", "--require", "pytest"], "go together"),
        (["add", "A", "--forbid-code", "("], "not a regular expression"),
        (["add", "A", "--ledger", "."], "not a regular file"),
        (["lift", "no-pus"], "did you mean 'no-push'"),
        (["lift", "no-push", "--at", "noon"], "is not a time"),
        (["pin", "no-push", "--to", "AGENTS.md"], "pass --yes"),
    ],
)
def test_bad_usage_changes_nothing(lapse, no_push, tmp_path, args, complaint):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = lapse("rules", *args)
    assert result.exit_code == 2
    assert complaint in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_lifting_twice_keeps_the_first_time_and_points_at_the_pin(lapse, no_push):
    lapse("rules", "pin", "no-push", "--to", "AGENTS.md", "--yes")
    lapse("rules", "lift", "no-push", "--at", "2020-01-01")
    assert "AGENTS.md still tells" in lapse("rules", "lift", "no-push").stderr
    assert [(rule["until"], rule["lifted"]) for rule in listed(lapse)] == [("2020-01-01T00:00:00Z", True)]


def test_pin_writes_once_and_prints_the_settings_of_the_files_agent(lapse, no_push):
    said = lapse("rules", "pin", "no-push", "--to", "CLAUDE.md", "--yes").stdout
    assert "+- Never push\n" in said
    assert "Bash(git push *)" in said
    assert "Codex" not in said
    again = json.loads(
        lapse("rules", "pin", "no-push", "--to", "CLAUDE.md", "--agent", "codex", "--json").stdout
    )
    assert (again["diff"], again["written"], again["denials"][0]["agent"]) == ("", False, "Codex")


@pytest.mark.parametrize(
    ("flags", "answer", "written"), [([], "y", True), ([], "n", False), (["--dry-run"], "y", False)]
)
def test_pin_shows_the_diff_and_asks(lapse, no_push, tmp_path, monkeypatch, flags, answer, written):
    monkeypatch.setattr("lapse.cli.rules.pin.can_ask", lambda: True)
    result = lapse("rules", "pin", "no-push", "--to", "AGENTS.md", "--json", *flags, stdin=answer)
    assert "+- Never push" in result.output
    assert (tmp_path / "AGENTS.md").exists() == written


def test_pin_picks_the_agents_file_and_warns_of_a_worse_one(lapse, no_push, tmp_path):
    (tmp_path / "AGENTS.md").write_text("Be brief.\n")
    assert "--agent" in lapse("rules", "pin", "no-push").stderr
    worse = lapse("rules", "pin", "no-push", "--to", "CLAUDE.md", "--dry-run", "--json")
    assert "Warning: Claude Code will stop loading AGENTS.md" in worse.stderr
    assert "Pin it in .claude/rules/lapse.md instead." in json.loads(worse.stdout)["warnings"][0]
    best = json.loads(lapse("rules", "pin", "no-push", "--agent", "claude-code", "--yes", "--json").stdout)
    assert (best["file"], best["written"], best["warnings"]) == (".claude/rules/lapse.md", True, [])
    again = json.loads(lapse("rules", "pin", "no-push", "--to", best["file"], "--json").stdout)
    assert [denial["agent"] for denial in again["denials"]] == ["Claude Code"]


def test_a_subfolder_is_told_of_the_ledger_above_it(lapse, no_push, tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    assert f"--ledger {tmp_path / 'lapse.yaml'}" in lapse("rules", "test").stderr
    assert "second ledger" in lapse("rules", "add", "Be kind").stderr
    assert not lapse("rules", "add", "Be brief").stderr


def test_a_permission_in_place_of_a_tools_name_is_warned_of(lapse):
    assert "No tool is named" in lapse("rules", "add", "No tags", "--forbid-tool", "Bash(git tag:*)").stderr
