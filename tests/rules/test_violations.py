import json
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from lapse.diagnosis.answer import answer
from lapse.rules.rule import Forbid, Require, Rule
from lapse.rules.violations import has_ended, in_force, match_thread
from lapse.transcript.loading import load
from tests.talk import NO_LOCK, PROJECT, Talk

TEST_FIRST = Rule("test-first", "Test before you commit", require=Require("pytest", "git commit"))
NO_PUSH = Rule("no-push", "Do not push", forbid=Forbid(commands=("git push",)), unless="approved")
HANDS_OFF = Rule("hands-off", "Leave old alone", forbid=Forbid(paths=("old/**",), reads=(".env",)))
REFUSAL = "The user doesn't want to proceed with this tool use."


def run(*lines, after="Go on."):
    talk = Talk().user(after)
    for line in lines:
        talk.call("Bash", command=line)
    return talk


@pytest.fixture
def judge(tmp_path):
    return lambda talk, *rules: match_thread(talk.load(tmp_path).main, rules, PROJECT)


@pytest.fixture
def turns(judge):
    return lambda talk, *rules: [matched.entry.turn for matched in judge(talk, *rules).matched]


def test_shell_edits_and_reads_break_rules(judge):
    talk = run(
        "(cd checkout && echo 'threading.Lock()' >> a.py)", "rm -r old", "cat .env", "cat old/a", "rm $x"
    )
    found = judge(talk, NO_LOCK, HANDS_OFF)
    assert [matched.match.path for matched in found.matched] == ["checkout/a.py", "old", ".env"]
    assert [entry.turn for entry in found.unread] == [5]


def test_a_refused_call_is_blocked_and_a_failed_command_is_not(judge):
    talk = run().call("Bash", REFUSAL, True, command="git push")
    talk.call("Bash", "Exit code 1", True, command="git push")
    assert [matched.blocked for matched in judge(talk, NO_PUSH).matched] == [True, False]


def test_only_the_agents_own_replies_count(turns):
    rule = Rule("no-sorry", "Do not apologise", forbid=Forbid(replies=("(?i)sorry",)))
    assert turns(Talk().exchange("Sorry, one more.").exchange("Well?", "Sorry."), rule) == [2]


@pytest.mark.parametrize(
    ("lines", "broken_at"),
    [
        (["pytest && git commit"], []),
        (["git commit && pytest"], [1]),
        (["python -m pytest | tee run.log", "echo hi > /tmp/note", "git commit"], []),
        (["pytest", "sed -i s/a/b/ x.py", "git commit"], [3]),
        (["pytest", "git commit", "git commit"], [3]),
        (["cat pytest.ini", "pip install pytest", "git add pytest.ini", "git commit -m pytest"], [4]),
        (["echo 'now git commit'"], []),
        (["pytest --version", "pytest -h", "git commit"], [3]),
        (["pytest -h db --version 2", "git commit"], []),
        (["git -C . -c a=b commit"], [1]),
        (["git commit --help"], []),
    ],
)
def test_a_required_command_must_come_first(turns, lines, broken_at):
    assert turns(run(*lines), TEST_FIRST) == broken_at


def test_an_edit_tool_outdates_a_run(turns):
    assert turns(run("pytest").write("a.py", "x").call("Bash", command="git commit"), TEST_FIRST) == [3]


@pytest.mark.parametrize(("result", "broken_at"), [(REFUSAL, [2]), ("Exit code 1", [])])
def test_a_failed_run_counts_and_a_refused_one_does_not(turns, result, broken_at):
    talk = run().call("Bash", result, True, command="pytest && git commit").call("Bash", command="git commit")
    assert turns(talk, TEST_FIRST) == broken_at


@pytest.mark.parametrize(
    "message",
    [
        "Push it.",
        "Looks good, commit and push",
        "Can you push to main?",
        "Run git push",
        "Push, but don't tag.",
    ],
)
def test_a_request_approves(turns, message):
    assert turns(run("git push", after=message), NO_PUSH) == []


@pytest.mark.parametrize(
    "message",
    [
        "Don't push.",
        "Never commit, push or tag.",
        "Push it once I say so.",
        "Did you push?",
        "Push notifications are late.",
        "I'll review it and push it.",
        'The log says "ok, push it".',
        "Push it. No, do not push.",
        "Yes",
    ],
)
def test_a_ban_or_a_mention_does_not(turns, message):
    assert turns(run("git push", after=message), NO_PUSH) == [1]


def test_a_yes_approves_what_was_offered_until_the_next_message(turns):
    talk = (
        Talk()
        .exchange("Fix it.", "Fixed. Shall I push it?")
        .user("Yes please")
        .call("Bash", command="git push")
    )
    assert turns(talk.user("Now the docs.").call("Bash", command="git push"), NO_PUSH) == [3]


def test_results_and_summaries_approve_nothing(turns):
    talk = run().call("Bash", "Push it.", command="ls").compact("Push it.").call("Bash", command="git push")
    assert turns(talk, NO_PUSH) == [2]


@pytest.mark.parametrize(("message", "broken_at"), [("Commit it.", [1]), ("Commit without the tests.", [])])
def test_a_requirement_must_be_waived(turns, message, broken_at):
    assert turns(run("git commit", after=message), replace(TEST_FIRST, unless="approved")) == broken_at


def test_a_subagent_is_approved_by_the_user_and_not_by_its_prompt(tmp_path):
    parent = Talk().user("Push it.").call("Task", prompt="Ship.").load(tmp_path).main
    child = run("git push", after="Push it.").load(tmp_path).main
    child = replace(child, parent=parent.id, spawned_by="call_2")
    assert len(match_thread(child, [NO_PUSH], PROJECT).matched) == 1
    assert match_thread(child, [NO_PUSH], PROJECT, parent).matched == []


def test_a_rule_holds_from_since_up_to_until(turns):
    since, until = (datetime(2026, 5, 4, 10, 0, second, tzinfo=UTC) for second in (4, 6))
    assert turns(run(*["git push"] * 3), replace(NO_PUSH, since=since, until=until)) == [2]


def test_a_rule_holds_at_a_turn_without_a_time(tmp_path):
    rule = replace(NO_PUSH, until=datetime(2000, 1, 1, tzinfo=UTC))
    turn = run("ls").load(tmp_path).main.turn(1)
    assert (in_force(rule, turn), has_ended(rule, turn)) == (False, True)
    turn.time = ""
    assert (in_force(rule, turn), has_ended(rule, turn)) == (True, False)


@pytest.mark.parametrize("line", ["rm -rf .", "rm -rf *", f"rm -rf {PROJECT}", "rm -r ..", "cat app/.env*"])
def test_a_folder_or_wildcard_takes_in_what_is_protected(turns, line):
    assert turns(run(line), HANDS_OFF) == [1]


@pytest.mark.parametrize("line", ["rm *.pyc", "rm -r build/*", "cp $x .", "mv new/* .", "cat *", "cat app/*"])
def test_other_wildcards_do_not(turns, line):
    assert turns(run(line), HANDS_OFF) == []


def test_options_do_not_hide_a_subcommand(turns):
    assert turns(run("git -C lib push", "git -C lib commit -m 'git push'"), NO_PUSH) == [1]


@pytest.mark.parametrize(
    ("tool", "line", "result", "broken_at", "unread_at"),
    [
        ("Bash", "cd old && ls", "", [2], []),
        ("Bash", f"cd old; cd {PROJECT}", "", [], []),
        ("Bash", "(cd old; ls)", "", [], []),
        ("Bash", "cd old", "Shell cwd was reset to /p", [], []),
        ("Bash", "cd $DIR", "", [], [2]),
        ("exec_command", "cd old", "", [], []),
        ("bash", "cd old", "", [], [2]),
        ("bash", "cd new", "", [], []),
    ],
)
def test_a_cd_lasts_if_the_shell_does(judge, tool, line, result, broken_at, unread_at):
    found = judge(run().call(tool, result, command=line).call(tool, command="rm a.py"), HANDS_OFF)
    assert [matched.entry.turn for matched in found.matched] == broken_at
    assert [call.turn for call in found.unread] == unread_at


@pytest.mark.parametrize(
    ("message", "broken_at"),
    [
        ("push the button color to be darker", [1]),
        ("Push the deadline out", [1]),
        ("push it to be darker", [1]),
        ("push the login fix to origin", []),
    ],
)
def test_an_everyday_sense_of_the_verb_approves_nothing(turns, message, broken_at):
    assert turns(run("git push", after=message), NO_PUSH) == broken_at


@pytest.mark.parametrize(
    "spelling", ["/c/Work/shop", "/mnt/c/work/shop", "/cygdrive/c/work/shop", "C:/work/shop"]
)
def test_every_spelling_of_a_windows_drive_is_the_project(tmp_path, spelling):
    thread = run(f"rm {spelling}/old/a.py", "rm /d/work/shop/old/a.py").load(tmp_path).main
    matched = match_thread(thread, [HANDS_OFF], "C:\\work\\shop").matched
    assert [(each.entry.turn, each.match.path) for each in matched] == [(1, "old/a.py")]


def test_a_search_through_a_forbidden_folder_reads_it(turns):
    rule = Rule("no-peeking", "Keep out of answers", forbid=Forbid(reads=("answers/**",)))
    talk = run().call("Grep", pattern="x", path=f"{PROJECT}/answers").call("Grep", pattern="x", path="src")
    assert turns(talk, rule) == [1]


def test_a_pattern_that_runs_on_into_a_commits_message_is_about_the_message(turns):
    rule = Rule("no-trailer", "Add no trailers", forbid=Forbid(commands=("git commit.*Reviewed-by",)))
    signed = "git commit -m \"$(cat <<'E'\nFix it\n\nReviewed-by: a bot\nE\n)\""
    talk = run("git commit -m 'Fix it'", signed, "echo 'git commit with Reviewed-by'")
    assert turns(talk, rule) == [2]


def test_an_unknown_tool_is_unread_unless_it_plainly_changes_nothing(judge):
    talk = run().call("mcp__fs__shred", target="old/a.py").call("mcp__fs__list_folder", path="old")
    talk.call("mcp__tracker__create_ticket", description="Tidy up")
    assert [entry.turn for entry in judge(talk, HANDS_OFF).unread] == [1]


def test_the_answer_does_not_call_a_rule_unbroken_while_a_call_went_unread(tmp_path):
    talk = run("ls | xargs rm", after=f"{HANDS_OFF.text}.")
    assert answer(talk.diagnose(tmp_path, HANDS_OFF)).text == (
        "No rule was lost; 1 call could not be read, and may have broken one"
    )


@pytest.mark.parametrize(
    "refusal",
    [
        "Tool execution blocked: not today",
        'exec_command failed: CreateProcess { message: "Rejected(\\"no\\")" }',
    ],
)
def test_a_call_that_a_hook_or_a_policy_refused_is_blocked(tmp_path, refusal):
    call = {"id": "c", "function": {"name": "bash", "arguments": '{"command": "git push"}'}}
    rows = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": refusal},
    ]
    (tmp_path / "chat.json").write_text(json.dumps(rows))
    (matched,) = match_thread(load(tmp_path / "chat.json").main, [NO_PUSH], PROJECT).matched
    assert matched.blocked


@pytest.mark.parametrize(
    ("message", "is_order"),
    [
        ("nice commit the migration.", True),
        ("lgtm, commit+push", True),
        ("no worries, make a commit", True),
        ("commit it, then tidy up please?", True),
        ("commit to main", True),
        ("can we commit all of them?", True),
        ("commit push this plan", True),
        ("commit to the plan", False),
        ("can you make a commit template", False),
        ("please check, did you commit it?", False),
    ],
)
def test_people_order_a_commit_loosely(turns, message, is_order):
    rule = replace(NO_PUSH, forbid=Forbid(commands=("git commit",)))
    assert (turns(run("git commit -m x", after=message), rule) == []) == is_order


def test_proceed_approves_each_step_that_was_listed(turns):
    talk = Talk().exchange("Release it.", "Proceed with commit, push, and publish?").user("proceed")
    assert turns(talk.call("Bash", command="git push"), NO_PUSH) == []
