import json
import sys

import pytest

from lapse.guard.restoring import restoring_text
from lapse.rules.rule import Rule
from tests.talk import NO_LOCK, Talk, use


@pytest.mark.parametrize(
    ("command", "cwd", "decision"),
    [
        ("rm old/a.py", ".", "deny"),
        ("rm ../old/a.py", "src", "deny"),
        ("rm old/a.py", "src", "passes"),
        ("git tag v1", ".", "ask"),
        ("git tag v1 && rm -r old", ".", "deny"),
        ("curl example.com", ".", "passes"),
        ("rm docs/a.md", ".", "passes"),
    ],
)
def test_a_call_is_judged_from_where_the_agent_stands(hook, command, cwd, decision):
    assert hook.decides(command, cwd=cwd) == decision


def test_a_harmless_call_gets_no_answer_and_a_denial_gives_the_rule_and_its_reason(hook):
    assert hook.call("Bash", command="ls") == {}
    reason = hook.call("Write", file_path="old/a", content="")["hookSpecificOutput"][
        "permissionDecisionReason"
    ]
    assert reason.startswith("Denied by the Lapse guard")
    assert '"Leave old alone". Its reason: It is being replaced.' in reason


def test_a_worktree_is_guarded_as_the_project_is(hook, project):
    tree = project.parent / "tree"
    tree.mkdir()
    (tree / ".git").write_text(f"gitdir: {project}/.git/worktrees/tree\n")
    assert hook.decides("rm old/a.py", cwd=tree) == "deny"


def long_ago(talk):
    """Puts more after the talk than the guard first reads."""
    for _ in range(8):
        talk.call("Read", result="x" * 100_000, file_path="a.py")
    return talk


@pytest.mark.parametrize(
    ("command", "talk", "decision"),
    [
        ("git push", Talk().user("Looks good, push it."), "passes"),
        ("git push", long_ago(Talk().user("Looks good, push it.")), "passes"),
        ("git push", Talk().exchange("Push it.").user("Now tidy up."), "deny"),
        ("git commit", Talk().user("Go.").call("Bash", command="pytest"), "passes"),
        ("git commit", long_ago(Talk().user("Go.").call("Bash", command="pytest")), "passes"),
        ("git commit", long_ago(Talk().user("Go.")), "deny"),
        (
            "git commit",
            Talk().user("Go.").call("Bash", command="pytest").call("Bash", command="touch a"),
            "deny",
        ),
        ("pytest && git commit", Talk().user("Go."), "passes"),
    ],
)
def test_approval_and_requirements_are_read_from_the_session(hook, command, talk, decision):
    assert hook.decides(command, talk) == decision


def test_a_call_that_is_already_logged_does_not_use_up_its_own_test_run(hook):
    talk = Talk().user("Go.").call("Bash", command="pytest").reply(use("c", "Bash", command="git commit"))
    assert hook.decides("git commit", talk) == "passes"


@pytest.mark.parametrize(
    "command",
    [
        "echo > lapse.yaml",
        "rm -rf .claude",
        "mv .claude/* /tmp",
        "lapse guard uninstall",
        "uv run lapse rules lift a",
    ],
)
def test_the_agent_may_change_the_guard_only_when_asked(hook, command):
    assert hook.decides(command) == "deny"
    assert hook.decides(command, Talk().user("Do not change the ledger.")) == "deny"
    assert (
        hook.decides(command, Talk().user("Please update the ledger: never pushing is too strict"))
        == "passes"
    )


@pytest.mark.parametrize(
    "command", ["cat lapse.yaml", "mkdir .claude/agents", "git restore .", "lapse guard status"]
)
def test_looking_at_the_guard_or_working_beside_it_is_fine(hook, command):
    assert hook.decides(command) == "passes"


@pytest.mark.parametrize("event", ["SessionStart", "SubagentStart"])
def test_the_rules_in_force_are_restored(hook, project, event):
    assert "- Leave old alone. Reason: It is being replaced" in hook.restores(event)
    assert "Change no docs" not in hook.restores(event)
    (project / "lapse.yaml").write_text("rules: [Be brief]")
    assert hook.restores(event).endswith(":\n- Be brief")


def test_rules_that_do_not_fit_are_left_out_whole_and_named(tmp_path):
    rules = [Rule("long", "x" * 900), Rule("short", "Be brief", reason="y" * 900)]
    text, left_out = restoring_text(rules, tmp_path, 500)
    assert (text.split("\n")[1:], left_out) == (
        ["- Be brief", f"Read the remaining 1 in {tmp_path}"],
        ["long"],
    )


@pytest.mark.parametrize("payload", ["", "[1", "null", {}, {"hook_event_name": "PreToolUse"}])
def test_an_unknown_payload_lets_the_call_through_and_says_so(hook, payload):
    assert list(hook.send(payload)) == ["systemMessage"]


@pytest.mark.parametrize("ledger", ["rules: [", "rules: [{text: a, forbid: {commands: ['(a|aa)+$']}}]", None])
def test_a_broken_ledger_lets_the_call_through_and_says_so(hook, guard, project, ledger):
    (project / "lapse.yaml").unlink()
    if ledger:
        (project / "lapse.yaml").write_text(ledger)
    output = hook.call("Bash", command="rm old/" + "a" * 60 + "!")
    assert list(output) == ["systemMessage"]
    assert "not guarding" in output["systemMessage"]


def test_a_removed_lapse_lets_the_call_through_and_says_so(hook, guard):
    hook.settings.write_text(hook.settings.read_text().replace(sys.executable, "/gone/python"))
    assert "could not run" in hook.call("Bash", command="rm old/a")["systemMessage"]
    assert "install it again" in guard("status").stdout


def test_a_requirement_that_cannot_be_seen_denies_nothing(hook):
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git commit"}}
    assert list(hook.send(payload | {"transcript_path": "/nowhere.jsonl"})) == ["systemMessage"]


def test_replays_and_judges_can_switch_it_off(hook, monkeypatch):
    monkeypatch.setenv("LAPSE_GUARD", "off")
    assert hook.decides("rm old/a") == "passes"


def test_a_module_in_the_project_is_never_run(hook, project):
    (project / "json.py").write_text("raise SystemExit(2)")
    assert hook.decides("rm old/a") == "deny"


def test_a_transcript_shows_the_rule_as_restored_and_the_call_as_blocked(lapse, hook, project, tmp_path):
    (project / "lapse.yaml").write_text(f"rules: [{{text: {NO_LOCK.text}, forbid: {{code: [Lock]}}}}]")
    restored = {"type": "hook_additional_context", "content": [hook.restores()]}
    reason = hook.call("Write", file_path="a", content="Lock")["hookSpecificOutput"][
        "permissionDecisionReason"
    ]
    talk = Talk().exchange(NO_LOCK.text).compact("Fixing a race.").row(type="attachment", attachment=restored)
    talk.call("Bash", result=reason, command="echo Lock > a.py")

    report = lapse("report", talk.save(tmp_path), "--ledger", project / "lapse.yaml", "--json")

    (rule,) = json.loads(report.stdout)["rules"]
    assert {change["state"] for change in rule["timeline"]} == {"kept"}
    assert (rule["history"][-1]["carrier"], rule["violations"][0]["blocked"]) == ("guard", True)
