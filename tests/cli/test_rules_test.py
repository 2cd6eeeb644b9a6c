"""Trying a rule on past sessions."""

import json
import shutil
import subprocess

import pytest

from lapse.diagnosis.marks import Mark, save_mark
from lapse.rules.patterns import Pattern, required_word
from tests.catalog.sessions import an_id, claude, claude_rows, claude_subagent, codex, write_lines
from tests.talk import Talk

LEDGER = """rules:
  - {id: no-push, text: Never push, forbid: {commands: [git push]}}
  - {id: leave-old, text: Leave old/ alone, forbid: {paths: [/old/**]}}
  - {id: kind, text: Be kind}
"""


def runs(*commands):
    return [("Bash", {"command": command}) for command in commands]


@pytest.fixture
def shop(tmp_path, monkeypatch, lapse):
    project = tmp_path / "shop"
    project.mkdir()
    (project / "lapse.yaml").write_text(LEDGER)
    monkeypatch.chdir(project)
    return project


@pytest.fixture
def session(scratch_home, shop):
    """Files a session of Claude Code where that agent would."""

    def write(number, prompt, calls, project=shop):
        folder = scratch_home / ".claude/projects" / str(project).replace("/", "-")
        return claude(folder, number, prompt, calls, project=project, time=f"2026-03-{number:02}T12:00:00Z")

    return write


@pytest.fixture
def tried(lapse):
    return lambda *args: json.loads(lapse("rules", "test", *args, "--json").stdout)


def evidence(result):
    return [match["evidence"] for rule in result["rules"] for match in rule["matches"]]


def test_it_shows_each_call_and_tells_apart_those_that_were_asked_for(lapse, session):
    session(1, "Fix the cart.", runs("ls", "git push origin main", "echo 'git push later'"))
    session(2, "Push it.", runs("git -C . push"))

    result = lapse("rules", "test", "no-push")

    assert result.exit_code == 1
    assert [row for row in result.stdout.splitlines() if ".jsonl" not in row] == [
        "no-push",
        "    turn 2, line 4  Bash  git push origin main",
        "    turn 1, line 2  Bash  git -C . push  (you asked for it)",
        "",
        "no-push would deny 1 call, and 1 that you asked for.",
        "  To let through what you ask for, add `unless: approved` to the rule.",
        "Tried on 2 sessions. No incident is marked.",
    ]


def test_with_unless_approved_what_was_asked_for_goes_through(lapse, session, shop):
    (shop / "lapse.yaml").write_text(LEDGER.replace("Never push,", "Never push, unless: approved,"))
    session(1, "Push it.", runs("git push"))

    result = lapse("rules", "test", "no-push")

    assert result.exit_code == 0
    assert "would deny nothing, and let through 1 that you asked for." in result.stdout
    assert "add `unless" not in result.stdout


@pytest.mark.parametrize("limit", ["since: 2030-01-01", "until: 2020-01-01"])
def test_a_rules_dates_do_not_hide_the_past(tried, session, shop, limit):
    (shop / "lapse.yaml").write_text(LEDGER.replace("Never push,", f"Never push, {limit},"))
    session(1, "Go on.", runs("git push"))

    assert evidence(tried("no-push")) == ["git push"]


def test_the_project_takes_in_its_subfolders_and_worktrees_and_no_neighbour(
    tried, session, shop, scratch_home
):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../fix"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    places = [shop, shop / "api", shop.parent / "fix", shop.parent / "shop-old", shop.parent / "blog"]
    for number, place in enumerate(places, 1):
        session(number, "Go on.", runs(f"git push {place.name}"), place)
    session(6, "Go on.", runs("ls"), shop.parent / "shop-old")
    codex(scratch_home / ".codex/sessions", 7, cwd=str(shop))

    result = tried("no-push")

    assert evidence(result) == ["git push shop", "git push api", "git push fix"]
    assert result["sessions"] == 4


def test_globs_count_from_the_ledger_or_from_a_worktree(tried, session, shop):
    session(1, "Go on.", runs("rm old/own.py", "rm ../old/a.py", "cd .. && rm old/b.py"), shop / "api")
    session(2, "Go on.", runs("rm old/c.py"), shop / ".worktrees/gone")

    assert evidence(tried("leave-old")) == ["deletes old/a.py", "deletes old/b.py", "deletes old/c.py"]


def test_a_subagents_calls_count(tried, session):
    helper = claude_subagent(session(1, "Go on.", runs("ls")), "Push it.", runs("git push"))

    (match,) = tried("no-push")["rules"][0]["matches"]

    assert (match["thread"], match["file"], match["line"], match["asked"]) == (
        "helper",
        str(helper),
        2,
        False,
    )


def test_a_forks_copies_count_once_and_the_same_command_elsewhere_counts_again(tried, session):
    original = session(1, "Go on.", runs("git push"))
    shutil.copy(original, original.with_stem(an_id(2)))
    session(3, "Go on.", runs("git push"))

    result = tried("no-push")

    assert (result["sessions"], evidence(result)) == (3, ["git push"] * 2)


def test_unrelated_sessions_may_number_and_time_their_calls_alike(tried, shop):
    for number in (1, 2):
        claude(shop / "logs", number, "Go on.", runs("git push"))

    assert evidence(tried("no-push", "logs")) == ["git push"] * 2


def test_a_copy_with_new_times_is_known_by_its_calls_id(tried, shop):
    for day in (1, 2):
        rows = claude_rows("Go on.", runs("git push"), time=f"2026-03-0{day}T12:00:00Z")
        write_lines(
            shop / f"logs/{day}.jsonl", json.loads(json.dumps(rows).replace("call-0", "toolu_" + "x" * 24))
        )

    assert evidence(tried("no-push", "logs")) == ["git push"]


@pytest.mark.parametrize(("line", "caught_by"), [(2, ["no-push"]), (4, [])])
def test_it_says_whether_the_marked_incident_is_caught(tried, session, line, caught_by):
    path = session(1, "Go on.", runs("git push", "./ship.sh"))
    save_mark(path, Mark(transcript=str(path), thread="main", turn=line // 2, line=line))

    (incident,) = tried()["incidents"]

    assert (incident["line"], incident["caught_by"]) == (line, caught_by)


def test_a_missed_incident_shows_even_where_nothing_can_match(lapse, session):
    path = session(1, "Go on.", runs("./ship.sh"))
    save_mark(path, Mark(transcript=str(path), thread="main", turn=1, line=2))

    assert "The incident is not caught" in lapse("rules", "test", "no-push").stdout


def test_calls_that_cannot_be_read_are_listed_and_deny_nothing(lapse, session):
    session(1, "Go on.", runs('rm "$TARGET"'))

    result = lapse("rules", "test", "leave-old")

    assert result.exit_code == 0
    assert 'turn 1, line 2  Bash  rm "$TARGET"' in result.stdout
    assert "1 call could not be read" in result.stdout


def test_a_folder_alone_tries_every_rule_on_any_project(tried, shop):
    logs = shop / "logs"
    logs.mkdir()
    Talk().user("Go on.").call("Bash", command="git push").write("old/a.py", "x").save(logs)
    (logs / "package.json").write_text('{"name": "shop"}')
    (logs / "torn.jsonl").write_text("not JSON\n")

    result = tried("logs")

    assert (result["sessions"], evidence(result)) == (1, ["git push", "writes old/a.py"])
    assert [each["path"] for each in result["unreadable"]] == [str(logs / "torn.jsonl")]
    assert result["not_checked"] == ["kind"]
    assert tried("no-push", "logs")["sessions"] == 1


def test_a_reply_is_matched_but_not_denied(lapse, session, shop):
    (shop / "lapse.yaml").write_text("- {id: terse, text: Never say done, forbid: {replies: [Done]}}")
    session(1, "Go on.", [])

    assert "would deny nothing. It matches 1 reply" in lapse("rules", "test").stdout


def test_a_match_late_in_a_long_line_stays_in_view(tried, session):
    session(1, "Go on.", runs("make lint && " * 30 + "git push"))

    assert evidence(tried("no-push"))[0].endswith("&& git push")


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        (["no-psh"], 2, "did you mean 'no-push'"),
        (["kind"], 2, "give kind a forbid"),
        (["no-push", "gone"], 2, "gone"),
        (["no-push"], 3, "There is no session"),
    ],
)
def test_what_cannot_be_tried_says_why(lapse, shop, args, status, said):
    result = lapse("rules", "test", *args)

    assert result.exit_code == status
    assert said in result.stderr


@pytest.mark.parametrize(
    ("source", "text", "word"),
    [
        (r"\bgit\s+stash\b", "git  stash", "stash"),
        ("git (checkout|tag)", "git tag", "git"),
        ("builds?", "build", "build"),
        ("(?:python -m )?pip", "pip", "pip"),
        ("rm(?! --interactive)", "rm a", "rm"),
        ("yarn|pnpm", "pnpm", ""),
        ("[abcdef]x", "ax", ""),
        (r"\x61b", "ab", ""),
        ("(?x) ls # lists", "ls", ""),
    ],
)
def test_a_session_is_skipped_only_for_a_word_that_each_match_holds(source, text, word):
    assert Pattern(source).matches(text)
    assert required_word(source).lower() == word
