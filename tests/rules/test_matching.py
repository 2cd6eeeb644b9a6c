import pytest

from lapse.errors import LapseError
from lapse.rules import patterns
from lapse.rules.matching import Matcher, RuleMatch
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.actions import Command, Edit, Hunk

NO_EVAL = Rule("no-eval", "No eval", scope=("app/*.py", "!app/repl.py"), forbid=Forbid(code=(r"eval\(",)))
FROZEN = Rule("frozen", "Leave vendor", forbid=Forbid(paths=("./vendor/", "/etc/**")))
PRIVATE = Rule("private", "Stay local", forbid=Forbid(tools=("publish",), commands=("^git push",)))


def change(path, old="", new="eval(x)\n"):
    return Edit(path, "modify", (Hunk(old, new),))


@pytest.mark.parametrize(
    ("project", "path", "relative", "inside"),
    [
        ("/srv/shop", "/srv/shop/app/a.py", "app/a.py", True),
        ("/srv/shop/", "./lib/../app/a.py", "app/a.py", True),
        ("/srv/shop", "../shop/app/a.py", "app/a.py", True),
        ("/srv/shop", "app/repl.py", "app/repl.py", False),
        ("/srv/shop", "my_app/a.py", "my_app/a.py", False),
        ("/srv/shop", "/srv/shop2/app/a.py", "/srv/shop2/app/a.py", False),
        ("/srv/shop", "../app/a.py", "/srv/app/a.py", False),
        ("/srv/shop", "/app/a.py", "/app/a.py", False),
        ("/", "/app/a.py", "app/a.py", True),
        ("C:\\Shop", "c:\\shop\\app\\a.py", "app/a.py", True),
        ("C:\\Shop", "D:\\Shop\\app\\a.py", "D:/Shop/app/a.py", False),
        ("", "/srv/shop/app/a.py", "/srv/shop/app/a.py", True),
        ("", "/srv/shop/app/repl.py", "/srv/shop/app/repl.py", False),
        ("", "../app/a.py", "../app/a.py", False),
    ],
)
def test_paths_are_placed_in_the_project(project, path, relative, inside):
    matcher = Matcher([NO_EVAL], project)
    assert (matcher.relative(path), matcher.in_scope(NO_EVAL, path)) == (relative, inside)


def test_only_added_lines_in_scope_count_and_each_file_counts_once():
    edits = [
        change("app/a.py", new="  eval(1)\n"),
        change("app/a.py"),
        change("app/had_it.py", "eval(x)\n", "eval(x)\ny = 1\n"),
        change("tools/b.py"),
    ]
    assert Matcher([NO_EVAL]).matches(edits) == [RuleMatch(NO_EVAL, "app/a.py", "eval(1)", "code", "eval(")]


@pytest.mark.parametrize("pattern", ["^b$", r"\Ab\Z", r"b(?!\s)"])
def test_a_pattern_sees_one_line_at_a_time(pattern):
    rule = Rule("r", "r", forbid=Forbid(code=(pattern,)))
    assert Matcher([rule]).matches([change("f", new="a\r\nb\r\nc\r\n")]) == [
        RuleMatch(rule, "f", "b", "code", "b")
    ]


def test_a_path_is_broken_from_either_end_of_a_move_and_outside_by_a_rooted_glob():
    edits = [Edit("vendor/a", "move", (), "a"), Edit("b", "move", (), "vendor/b"), change("/etc/hosts")]
    assert [b.path for b in Matcher([FROZEN], "/srv").matches(edits)] == [
        "vendor/a",
        "vendor/b",
        "/etc/hosts",
    ]


@pytest.mark.parametrize(
    ("tool", "broken"),
    [
        ("publish", True),
        ("mcp__cms__publish", True),
        ("cms.Publish", True),
        ("un_publish", False),
        ("", False),
    ],
)
def test_tools_match_with_or_without_their_server(tool, broken):
    assert Matcher([PRIVATE]).matches([], tool) == [RuleMatch(PRIVATE, None, tool, "tools", tool)] * broken


def test_a_command_is_quoted_by_its_offending_line():
    script = Command("make\ngit push -f\necho done")
    assert Matcher([PRIVATE]).matches([script], "Bash") == [
        RuleMatch(PRIVATE, None, "git push -f", "commands", "git push")
    ]


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "PATIENCE_SECONDS", 0.01)
    rule = Rule("r", "r", forbid=Forbid(commands=("^(a|aa)+$",)))
    with pytest.raises(LapseError, match="takes too long"):
        Matcher([rule]).matches([Command("a" * 200 + "!")])


@pytest.mark.parametrize(
    ("command", "runs_it"),
    [
        ("cd app && sudo /bin/rm -r old", True),
        ("find . -name '*.tmp' | xargs rm", True),
        ("bash -c 'ls; rm old'", True),
        ("bash -c 'cat > notes.md <<EOF\nrm old\nEOF'", False),
        ("git rm old", False),
        ("docker run --rm app && chmod +x check-rm.sh", False),
        ("git commit -m 'tidy; rm old'", False),
    ],
)
def test_a_caret_stands_wherever_a_program_is_run(command, runs_it):
    matcher = Matcher([Rule("r", "r", forbid=Forbid(commands=(r"^rm\b",)))])
    assert len(matcher.matches([Command(command)])) == runs_it


@pytest.mark.parametrize("command", ["cd app && sudo sh -c 'ls'", "timeout 5 sudo ls"])
def test_a_caret_also_stands_before_a_prefix(command):
    assert Matcher([Rule("r", "r", forbid=Forbid(commands=(r"^sudo\b",)))]).matches([Command(command)])
