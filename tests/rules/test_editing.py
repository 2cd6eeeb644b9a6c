import codecs
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.rules.ledger import find_ledger, load_ledger
from lapse.rules.ledger.editing import add_rule, change_rule, lift_rule, rule_named
from lapse.rules.ledger.finding import default_ledger
from lapse.rules.rule import Forbid, Require, Rule
from tests.talk import PROJECT, lock_incident

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
SMALL = Rule("new", "Be brief")
FULL = Rule(
    "full",
    "Don't use: [this], #that or 🙂",
    reason="no",
    scope=("*.py", "!a b/**"),
    topics=("null",),
    source="AGENTS.md",
    forbid=Forbid(code=(r"\block\(", "a{1,2}`"), paths=("legacy/**",), reads=(".env",)),
    enforced_by="tests/test_it.py",
    require=Require("pytest", "git commit"),
    unless="approved",
    since=NOON,
)
LEDGERS = [
    ("a.yaml", "# top\nrules:\n  - id: a  # one\n    text: A\n\n  # two\n  - text: B\n# end\nversion: 1\n"),
    ("a.yaml", "rules:\r\n- reason: why\r\n  id: a\r\n  text: A\r\n  scope:\r\n  - x\r\n- B"),
    ("a.yaml", "- id: a\n  forbid:\n    tools: [x]\n    code: y\n  text: |\n    A\n\n- text: >\n    B\n"),
    ("a.yaml", "rules: &all\n  - &a {reason: r, id: a, text: A, topics: t}\n  - {text: B,}\n"),
    ("a.yaml", "rules: [A, {text: B}]  # both\n"),
    ("a.yaml", "rules:\n-   text: A\n    reason:\n"),
    ("a.json", '{\n\t"rules": [\n\t\t{\n\t\t\t"id": "a",\n\t\t\t"text": "A"\n\t\t}\n\t]\n}\n'),
    ("a.md", "# Log\n\n<!-- decision: a -->\nReason: one\ntwo\nForbid code: x\nDate: May\nForbid tools: y"),
    ("a.md", "<!-- decision: a -->\r\n## A\r\n\r\n- **Scope:** x\r\n\r\n<!-- decision: b -->\r\n"),
    ("CLAUDE.md", "<!-- decision: a -->\nSome prose.\n"),
]
EMPTY = ["", "# soon", "---\n", "version: 1\n", "rules:\n", "rules: []  # soon\n", "rules: ~", "{}", "[]"]


@pytest.fixture
def ledger(tmp_path):
    def write(text, name="lapse.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def save_rule(path, rule, replacing=None):
    if replacing is None:
        return add_rule(path, lambda _: rule)
    return change_rule(path, rule_named(load_ledger(path).rules, replacing, path), rule)


def is_subsequence(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize(("name", "text"), LEDGERS)
def test_adding_only_inserts(ledger, name, text):
    path = ledger(text, name)
    before = load_ledger(path).rules
    save_rule(path, FULL)
    after = path.read_bytes().decode()
    assert load_ledger(path).rules == (*before, FULL)
    assert is_subsequence(text, after)
    assert after.count("\r\n") in (0, after.count("\n"))


@pytest.mark.parametrize(("name", "text"), LEDGERS)
def test_any_rule_can_be_lifted_grown_and_shrunk(ledger, name, text):
    for index, rule in enumerate(before := load_ledger(ledger(text, name)).rules):
        path = ledger(text, name)
        assert lift_rule(path, rule.id, NOON) == replace(rule, until=NOON) == load_ledger(path).rules[index]
        for new in (SMALL, FULL):
            path = ledger(text, name)
            save_rule(path, new, replacing=rule.id)
            assert load_ledger(path).rules == (*before[:index], new, *before[index + 1 :])


@pytest.mark.parametrize("text", EMPTY)
def test_a_ledger_without_rules_takes_its_first(ledger, text):
    save_rule(path := ledger(text), FULL)
    assert load_ledger(path).rules == (FULL,)
    assert ("# soon" in path.read_text()) == ("# soon" in text)


def test_a_new_file_takes_the_form_of_its_name(tmp_path):
    for name in ("a.yaml", "a.json", "a.md"):
        save_rule(tmp_path / name, SMALL)
    assert (tmp_path / "a.yaml").read_text() == "version: 1\nrules:\n  - id: new\n    text: Be brief\n"
    assert json.loads((tmp_path / "a.json").read_text())["rules"] == [{"id": "new", "text": "Be brief"}]
    assert (tmp_path / "a.md").read_text() == "<!-- decision: new -->\nRule: Be brief\n"


def test_a_change_leaves_the_comments_of_its_own_rule(ledger):
    text = "- id: a\n  text: A  # said in May\n  forbid:\n    # slow\n    code: x\n    tools: y  # hm\n"
    save_rule(path := ledger(text), Rule("a", "B", forbid=Forbid(code=("x",), tools=("z",))), "a")
    assert path.read_text() == text.replace("A ", "B ").replace("y  ", "[z]  ")


@pytest.mark.parametrize(
    ("mark", "codec"),
    [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be"), (b"", "utf-16-le"), (b"", "latin-1")],
)
def test_the_encoding_stays(ledger, mark, codec):
    text = "# café\n- text: A\n"
    lift_rule(path := ledger(mark + text.encode(codec)), "a", NOON)
    assert path.read_bytes() == mark + f"{text}  until: 2026-03-02T12:00:00Z\n".encode(codec)


@pytest.mark.parametrize(
    ("text", "rule", "replacing", "complaint"),
    [
        ("- txet: A\n", SMALL, None, "lapse.yaml:1: unknown key 'txet'"),
        ("- New\n", SMALL, None, "already has a rule 'new'"),
        ("- New\n- Old\n", SMALL, "old", "already has a rule 'new'"),
        ("- Older\n", SMALL, "old", "did you mean 'older'"),
        ("- A\n", replace(SMALL, forbid=Forbid(code=("(",))), None, "not a regular expression"),
        ("- &a {id: a, text: A}\n- {<<: *a, id: b}\n", SMALL, "a", "edit it by hand"),
    ],
)
def test_a_refusal_writes_nothing(ledger, text, rule, replacing, complaint):
    with pytest.raises(LapseError, match=complaint):
        save_rule(path := ledger(text), rule, replacing)
    assert path.read_text() == text


def test_a_first_ledger_is_found_again(ledger, tmp_path):
    transcript = ledger("", "talk.jsonl")
    (project := tmp_path / "project").mkdir()
    for folder, expected in ((str(project), project / "lapse.yaml"), ("C:\\x", tmp_path / "talk.lapse.yaml")):
        save_rule(default_ledger(transcript, folder), SMALL)
        assert find_ledger(transcript, folder).path == expected


def test_a_first_ledger_stays_out_of_an_agents_folder(tmp_path, monkeypatch):
    (folder := tmp_path / ".codex" / "sessions").mkdir(parents=True)
    (transcript := folder / "talk.jsonl").touch()
    monkeypatch.chdir(tmp_path)
    assert default_ledger(transcript, str(folder)) == Path("lapse.yaml")
    monkeypatch.chdir(folder)
    with pytest.raises(LapseError, match="agent's own folder"):
        default_ledger(transcript, "")


def test_a_ledger_in_the_current_folder_serves_only_a_transcript_with_no_other_place(lapse, tmp_path):
    (agents := tmp_path / ".codex" / "sessions").mkdir(parents=True)
    (other := tmp_path / "other").mkdir()
    save_rule(default_ledger(lock_incident().save(agents), PROJECT), SMALL)
    for folder, ids in ((agents, [SMALL.id]), (other, [])):
        report = lapse("report", lock_incident().save(folder), "--json", "--judge", "text")
        assert [rule["id"] for rule in json.loads(report.stdout)["rules"]] == ids
