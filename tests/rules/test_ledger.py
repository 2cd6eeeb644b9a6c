import json

import pytest

from lapse.errors import LapseError
from lapse.rules.ledger import find_ledger, ledger_yaml, load_ledger
from lapse.rules.rule import Forbid, Ledger, Rule

RULE = "rules:\n  - text: Be good\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def load(tmp_path):
    def load(text, name="lapse.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load_ledger(tmp_path / name).rules

    return load


def test_written_ledgers_load_again(load):
    forbid = Forbid((r"\beval\(", "it's"), ("*.lock", "!a.lock"), ("publish",), ("git push",))
    rules = (
        Rule("no", "Don't: “ever” 🙂\nsay #1", "null", ("src/**",), ("1.10",), "AGENTS.md", forbid, "ci"),
        Rule("plain", "Be good"),
    )
    assert ledger_yaml(rules).startswith("version: 1\n")
    assert load(ledger_yaml(rules)) == rules


def test_values_are_text_and_one_stands_for_a_list(load):
    assert load("- {id: 1.10, text: no, scope: src/}") == (Rule("1.10", "no", scope=("src/",)),)


def test_only_text_is_required(load):
    assert load("rules:\n- text: “Don't push”") == (Rule("dont-push", "Don't push"),)


def test_json_is_read(load):
    assert load(json.dumps({"rules": [{"id": "a", "text": "🙂"}]}, indent="\t")) == (Rule("a", "🙂"),)


def test_aliases_and_merges_share_values(load):
    rules = load("- &first {text: a, scope: [src/]}\n- {<<: *first, text: b}")
    assert rules[1] == Rule("b", "b", scope=("src/",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_saved_on_windows(load, encoding):
    assert load(RULE.replace("\n", "\r\n"), encoding=encoding) == (Rule("be-good", "Be good"),)


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        (RULE + "    scpoe:\n      - a", 3, "did you mean 'scope'"),
        (RULE + "    forbid: {command: x}", 3, "did you mean 'commands'"),
        (RULE + "    text: again", 3, "first on line 2"),
        (RULE + "  - {id: be-good, text: b}", 3, "first on line 2"),
        (RULE + "    scope: [*.py]", 3, "needs quotes"),
        (RULE + "    scope: *py", 3, "needs quotes"),
        (RULE + "    scope: !vendor", 3, "needs quotes"),
        (RULE + "    scope: [“*.py”]", 3, "smart quotes"),
        (RULE + "    scope: ['src\\app']", 3, "backslash"),
        (RULE + "    scope: ['*.{js,ts}']", 3, "list each form"),
        (RULE + "    scope: ['#x']", 3, ".gitignore"),
        (RULE + '    forbid: {code: "\\beval"}', 3, "backspace"),
        (RULE + '    forbid: {code: "a\\.b"}', 3, "single quotes"),
        (RULE + "    forbid: {code: 'eval('}", 3, "not a regular expression"),
        (RULE + "    forbid: {code: '(a{9999}){9999}'}", 3, "too many times"),
        (RULE + "    forbid: {code: ['']}", 3, "empty item"),
        (RULE + "    forbid: [eval]", 3, "code, paths"),
        (RULE + "\treason: x", 3, "not tabs"),
        (RULE + "    reason: it: broke", 3, "in quotes"),
        (RULE + "    reason: 'open\n\n", 3, "close the quote"),
        (RULE + "    reason: \0", 3, "control character"),
        (RULE + "  - id: b", 3, "no text"),
        (RULE + "---\n" + RULE, 4, "second YAML document"),
        ("version: 2\nnovelty: x", 1, "upgrade Lapse"),
        ("rules: {text: a}", 1, "must be a list"),
        pytest.param("[" * 5000, 1, "too deeply", id="nesting"),
        pytest.param(BOMB, 14, "aliases expand", id="bomb"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_a_hint(load, text, line, hint):
    with pytest.raises(LapseError) as refusal:
        load(text)
    assert f"lapse.yaml:{line}: " in str(refusal.value)
    assert hint in refusal.value.cause


def test_a_marker_needs_no_text(load):
    text = "<!-- decision: one-pool -->\nReason: two ran\n  out.\nScope: *.py, `a,b/`\nEnforced by: ci\n"
    text += "\nScope: this paragraph is prose.\n"
    assert load(text, "DECISIONS.md") == (
        Rule("one-pool", "one pool", "two ran out.", ("*.py", "a,b/"), enforced_by="ci"),
    )


@pytest.mark.parametrize(
    ("lines", "forbid"),
    [
        (r"Forbid: `eval\(`, x{1,2}", Forbid(code=(r"eval\(", "x{1,2}"))),
        ("Forbid: {paths: [old/**]}", Forbid(paths=("old/**",))),
        ("Forbid:\n  tools: [send]\n  commands: git push", Forbid(tools=("send",), commands=("git push",))),
        ("- **Forbid paths:** **/old\n- **Date:** today", Forbid(paths=("**/old",))),
    ],
)
def test_what_a_marker_forbids(load, lines, forbid):
    text = f"<!-- decision: a -->\n## A\n\nRule: Be good\n{lines}\n"
    assert load(text, "AGENTS.md") == (Rule("a", "Be good", source="AGENTS.md", forbid=forbid),)


def test_markers_in_fenced_code_are_examples(load):
    text = "````\n```\n<!-- decision: example -->\n```\n````\n<!-- decision: real -->\n"
    assert [rule.id for rule in load(text, "a.md")] == ["real"]


def test_a_misspelt_marker_key_is_refused(load):
    with pytest.raises(LapseError, match=r"a\.md:2: .*did you mean 'Scope'"):
        load("<!-- decision: a -->\nScpoe: x", "a.md")


def test_ledgers_are_found_nearest_first(tmp_path):
    transcript, project = tmp_path / "run.jsonl", tmp_path / "project"
    project.mkdir()
    (tmp_path / "CLAUDE.md").write_text("No markers here.")
    assert find_ledger(transcript, str(project)) == Ledger()
    for name in ("project/AGENTS.md", "project/lapse.yml", "DECISIONS.md", "lapse.yaml", "run.lapse.yaml"):
        (tmp_path / name).write_text("<!-- decision: a -->" if name.endswith(".md") else RULE)
        assert find_ledger(transcript, str(project)).path == tmp_path / name
    assert find_ledger(transcript, "", named=project / "lapse.yml").path == project / "lapse.yml"


@pytest.mark.parametrize("project", ["", "C:\\work", "/no\0where", "/" + "x" * 5000])
def test_a_project_that_is_not_here_has_no_ledger(tmp_path, monkeypatch, project):
    (tmp_path / "lapse.yaml").write_text(RULE)
    monkeypatch.chdir(tmp_path)
    assert find_ledger(tmp_path / "logs/run.jsonl", project) == Ledger()


def test_commas_separate_names_but_not_patterns(load):
    (rule,) = load(RULE + "    forbid:\n      paths: a/**, b/**\n      reads: ['c,d']\n      code: a, b")
    assert rule.forbid == Forbid(code=("a, b",), paths=("a/**", "b/**"), reads=("c,d",))


@pytest.mark.parametrize("text", ["Never close #12 yourself", "Never post to #general"])
def test_text_that_a_comment_would_cut_short_is_refused(load, text):
    with pytest.raises(LapseError, match="put the value in quotes"):
        load(f"- text: {text}")
    assert load(f"- text: '{text}' #note\n  reason: It is rude # note")[0].text == text


@pytest.mark.parametrize(
    ("written", "globs"),
    [("api/** jobs/*.py", ("api/**", "jobs/*.py")), ("My Notes/*.md", ("My Notes/*.md",))],
)
def test_globs_that_are_parted_by_a_space_are_read_as_meant(load, written, globs):
    assert load(f"{RULE}    scope: {written}\n")[0].scope == globs
