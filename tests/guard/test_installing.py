import json
import shutil

import pytest

from lapse.guard import journal

OWN_HOOK = '"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}], "Stop": []}'
SETTINGS = [
    b"",
    b"{}",
    b'{"model":"opus"}',
    b'\xef\xbb\xbf{\r\n\t// Mine\r\n\t"model": "caf\xc3\xa9" /* last */\r\n}\r\n',
    f'{{"a": 1,\n    {OWN_HOOK}\n}}\n'.encode(),
]
INSTALL = ("install", "--agent", "claude", "--yes")


@pytest.fixture
def file(project):
    return project / ".claude/settings.local.json"


@pytest.mark.parametrize("own", SETTINGS)
def test_installing_changes_nothing_the_second_time_and_is_undone_to_the_byte(guard, file, own):
    file.parent.mkdir()
    file.write_bytes(own)
    guard(*INSTALL)
    once = file.read_bytes()

    assert once.count(b"-m lapse.guard") == 3
    assert all(word in once for word in (b"// Mine", b'"true"', b"opus") if word in own)
    assert "nothing to change" in guard(*INSTALL).stdout
    assert file.read_bytes() == once
    guard("uninstall", "--yes")
    assert file.read_bytes() == own


def test_the_file_and_the_folder_that_it_made_go_too(guard, file):
    guard(*INSTALL)
    guard("uninstall", "--yes")
    assert not file.parent.exists()


@pytest.mark.parametrize("own", SETTINGS[2::2])
@pytest.mark.parametrize("edit", [lambda s: {"new": 1} | s, lambda s: s | {"new": 1}])
def test_what_the_user_changed_meanwhile_stays(guard, file, own, edit):
    file.parent.mkdir()
    file.write_bytes(own)
    guard(*INSTALL)
    file.write_text(json.dumps(edit(json.loads(file.read_text()))))
    guard("uninstall", "--yes")
    assert json.loads(file.read_text()) == edit(json.loads(own))


def test_it_shows_the_diff_and_writes_nothing_unasked(guard, file):
    result = guard(*INSTALL[:-1])
    assert (result.exit_code, file.exists()) == (2, False)
    assert '+    "PreToolUse": [' in result.stdout


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"a": }', ":2: is not valid JSON"), ("[]", "must be JSON objects")]
)
def test_broken_settings_are_refused_and_left_alone(guard, file, text, cause):
    file.parent.mkdir()
    file.write_text(text)
    result = guard(*INSTALL)
    assert (result.exit_code, file.read_text()) == (2, text)
    assert cause in result.stderr


def test_a_guard_for_all_projects_finds_the_nearest_ledger(guard, hook, scratch_home, tmp_path):
    guard(*INSTALL, "--user")
    hook.settings = scratch_home / ".claude/settings.json"
    assert hook.decides("rm ../old/a", cwd="src") == "deny"
    assert hook.call("Bash", cwd=tmp_path, command="rm old/a") == {}


def test_it_is_live_only_once_heard_from_and_tells_what_it_logged(guard, hook):
    assert (guard("status").exit_code, "not heard from" in guard("status").stdout) == (1, True)
    hook.decides("curl example.com")

    result = guard("status", "--json")
    (status,) = json.loads(result.stdout)["guards"]
    assert (result.exit_code, status["live"]) == (0, True)
    assert [(note["outcome"], note["rule"]) for note in status["log"]] == [("log", "no-curl")]


def test_status_tells_of_hooks_that_are_switched_off_and_of_a_broken_ledger(guard, hook, project):
    hook.decides("ls")
    (project / "lapse.yaml").write_text("rules: [")
    assert "letting every call pass, since the ledger cannot be read" in guard("status").stdout
    (project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert "the agent skips it" in guard("status").stdout


def test_status_knows_a_ledger_that_lies_elsewhere(guard, project, tmp_path):
    (project / "lapse.yaml").rename(tmp_path / "other.yaml")
    guard(*INSTALL, "--ledger", tmp_path / "other.yaml")
    assert "not heard from yet" in guard("status").stdout


def test_status_tells_of_a_guard_that_came_with_a_copied_project(guard, project, monkeypatch):
    guard(*INSTALL)
    monkeypatch.chdir(shutil.copytree(project, str(project)[:-1]))
    assert "keeps the ledger of another folder; install it again" in guard("status").stdout
    guard(*INSTALL)
    assert "not heard from yet" in guard("status").stdout


def test_a_log_and_a_receipt_of_version_1_open(guard, hook, project):
    note = {"version": 1, "time": 1.0, "outcome": "deny", "rule": "a", "text": "rm a"}
    (journal.folder_of("claude-code", project) / "log.jsonl").write_text(f"{json.dumps(note)}\n{{torn")
    receipt = journal.receipt_file("claude-code", project, hook.settings)
    after = json.loads(receipt.read_text())["after"]
    receipt.write_text(
        json.dumps({"version": 1, "file": str(hook.settings), "before": "e30=", "after": after})
    )

    assert "denied a: rm a" in guard("status").stdout
    guard("uninstall", "--yes")
    assert hook.settings.read_text() == "{}"


def test_a_rule_about_replies_is_not_said_to_check_calls(guard, project):
    (project / "lapse.yaml").write_text("rules: [{id: plain, text: No flattery, forbid: {replies: [Great]}}]")
    assert "restores 1 rule here, and checks calls against 0" in guard(*INSTALL).stdout


def test_uninstalling_in_a_project_tells_of_the_guard_for_all_projects(guard):
    guard("install", "--agent", "claude", "--user", "-y")
    assert "Pass --user" in guard("uninstall", "-y").stderr
    guard("uninstall", "--user", "-y")
    assert not guard("uninstall", "-y").stderr
