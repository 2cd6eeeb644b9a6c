"""What holds for any input of the parsers that Lapse wrote. Those of redaction are in `test_redact.py`."""

import difflib
import shlex

import regex
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from lapse.errors import LapseError
from lapse.rules.ledger import load_ledger
from lapse.rules.ledger.editing import add_rule
from lapse.rules.patterns import Pattern
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.actions import Command, Edit
from lapse.transcript.patches import edits_in_patch
from lapse.transcript.shell import effects_of, may_write, without_prose

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def jumbles(words):
    pieces = st.lists(st.sampled_from([*words.split(), " ", " ", "\n", "\0", "é"]), max_size=14)
    return pieces.map("".join)


shell_lines = jumbles(
    r"rm mv cd env -C git commit -m xargs -I sh -c cat <<E E Remove-Item -Path pwsh cmd /c a/b .\a "
    r"( ) $( ${ } ` ' \" \ < > >> | && ; # ,"
)
file_names = st.from_regex(r"[a-z][a-z $;&'\"#(é]{0,8}[a-z]", fullmatch=True)
source_lines = st.lists(st.sampled_from(["x = 1", "", "  y", "-- note", "++i", "@@", "```", "é"]), max_size=8)


@seeded
@given(shell_lines)
def test_any_shell_line_is_read_and_the_quick_check_misses_no_edit(line):
    command = Command(line)
    assert len(without_prose(command)) == len(line)
    assert may_write(command) or not any(isinstance(each, Edit) for each in effects_of(command).actions)


@seeded
@given(file_names, st.integers(0, 3))
def test_a_quoted_name_comes_through_any_depth_of_shells(name, depth):
    line = shlex.join(["rm", name])
    for _ in range(depth):
        line = shlex.join(["bash", "-c", line])
    assert effects_of(Command(line)).actions == (Edit(name, "delete"),)


@seeded
@given(shell_lines)
def test_a_quoted_message_never_does_anything(message):
    assert not effects_of(Command(shlex.join(["git", "commit", "-m", message]))).actions


@seeded
@given(source_lines, source_lines, st.integers(0, 3))
def test_a_diff_gives_back_both_sides_of_its_hunks(before, after, context):
    diff = list(difflib.unified_diff(before, after, "a/x.py", "b/x.py", n=context, lineterm=""))
    edits = edits_in_patch("".join(f"{line}\n" for line in diff))
    hunks = [hunk for edit in edits for hunk in edit.hunks]
    assert "".join(hunk.new for hunk in hunks).splitlines() == [x[1:] for x in diff[2:] if x[0] in " +"]
    assert "".join(hunk.old for hunk in hunks).splitlines() == [x[1:] for x in diff[2:] if x[0] in " -"]


@seeded
@given(
    st.from_regex(r"[A-Z][a-z :#`*'\"-]{0,20}[a-z]", fullmatch=True),
    st.lists(st.sampled_from([r"\beval\(", "a, b", "it's", "x{1,2}", "`ls`", "no"]), max_size=3, unique=True),
)
def test_a_rule_that_is_written_as_a_marker_reads_back(tmp_path_factory, text, patterns):
    path = tmp_path_factory.mktemp("markers") / "DECISIONS.md"
    rule = Rule("one", " ".join(text.split()), forbid=Forbid(code=tuple(patterns)))
    add_rule(path, lambda _: rule)
    assert [(each.text, each.forbid) for each in load_ledger(path).rules] == [(rule.text, rule.forbid)]


@seeded
@given(jumbles("<!-- decision: --> a Rule: Scope: Forbid: Require: Until: ` ``` { } [ ] ( * - , ' &a"))
def test_any_marker_loads_or_is_refused_at_a_line(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("markers") / "DECISIONS.md"
    path.write_text(f"<!-- decision: first -->\nReason: none\n{text}")
    try:
        outcome = load_ledger(path).rules[0].id
    except LapseError as error:
        outcome = "refused" if error.line else "refused, with no line"
    assert outcome in ("first", "refused")


@seeded
@given(
    jumbles(r"ab c ab* b? + . | ( ) (?: (?i) (?! [ab] {0} \b \s \. \x61 ^"), st.text("abcAB. ", max_size=6)
)
def test_the_quick_test_before_a_pattern_hides_no_match(source, text):
    try:
        pattern = Pattern(source)
    except LapseError:
        reject()
    assert pattern.matches(text) == bool(regex.search(source, text, regex.MULTILINE))
