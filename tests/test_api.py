"""The public Python API: its surface is pinned, and its page runs."""

import inspect
import json
import re
import subprocess
import sys
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

import pytest

import lapse as api
from tests.catalog.sessions import LEDGER, RULE, claude, claude_subagent, writes

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/api.md").read_text()
BURIED = ROOT / "sample_transcripts/buried-rule.jsonl"
TYPES = {
    "Transcript": "path format threads main",
    "Thread": "id parent turns compactions turn",
    "Turn": "number line input_tokens estimated context entries",
    "Entry": "kind role name text file line",
    "Compaction": "turn line kind",
    "Diagnosis": "answer found_something rules unchecked violations findings state",
    "Violation": "rule thread turn file line path evidence cause explanation blocked before_first_statement",
    "Finding": "code thread file line message",
}
FUNCTIONS = {
    "open_transcript": "(path, *, format=None)",
    "diagnose": "(transcript, ledger=None, *, judge=None, buried=None, use_settings=False)",
}


def test_the_public_names():
    assert set(api.__all__) == {*TYPES, *FUNCTIONS, "LapseError", "normalize_messages", "__version__"}
    assert all(hasattr(api, name) for name in api.__all__)
    assert not hasattr(api, "OpenOptions")


@pytest.mark.parametrize("name", TYPES)
def test_a_type_has_the_promised_attributes_and_the_page_lists_them(name):
    sort, promised = getattr(api, name), set(TYPES[name].split())
    names = {*dir(sort), *(each.name for each in fields(sort))}
    (row,) = re.findall(rf"^\| `{name}` \|(.*)", PAGE, re.MULTILINE)

    assert {each for each in names if not each.startswith("_")} == promised
    assert promised <= set(re.findall(r"`(\w+)", row))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_promised_signature_and_the_page_gives_it(name):
    parameters = inspect.signature(getattr(api, name)).parameters.values()
    untyped = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    assert str(untyped) == FUNCTIONS[name]
    assert f"`{name}{untyped}`" in PAGE


def test_the_examples_pass(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    examples = [example for name, example in names.items() if name.startswith("test_")]

    assert len(examples) == 4
    for example in examples:
        example()


def test_importing_lapse_loads_nothing_else_and_the_api_loads_no_interface():
    script = """if True:
        import sys, lapse
        print(sorted(name for name in sys.modules if name.startswith(("lapse.", "msgspec"))))
        lapse.diagnose(lapse.open_transcript(sys.argv[1]))
        print(sorted({"textual", "click", "rich"} & set(sys.modules)))"""

    done = subprocess.run([sys.executable, "-c", script, BURIED], capture_output=True, text=True, check=True)

    assert done.stdout.splitlines() == ["['lapse.errors', 'lapse.version']", "[]"]


@pytest.mark.parametrize("sample", ["global-lock", "aborted-stream", "draft-pinned"])
def test_it_finds_what_report_does(lapse, sample):
    path = BURIED.with_stem(sample)
    done = lapse("report", path, "--json")
    report, found = json.loads(done.stdout), api.diagnose(api.open_transcript(path))

    assert (found.answer, found.found_something) == (report["answer"], done.exit_code == 1)
    assert [each.code for each in found.findings] == [each["code"] for each in report["findings"]]
    for rule in report["rules"]:
        assert all(found.state(rule["id"], each["turn"]) == each["state"] for each in rule["timeline"])
        own = [vars(each) for each in found.violations if each.rule == rule["id"]]
        for mine, listed in zip(own, rule["violations"], strict=True):
            assert mine.items() - listed.items() == {("rule", rule["id"])}


def test_the_settings_count_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("buried = 500000")
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))
    transcript = api.open_transcript(BURIED)

    def cause(**how):
        return api.diagnose(transcript, **how).violations[0].cause

    assert cause() == "buried"
    assert cause(use_settings=True) == cause(buried=500_000) == "ignored"
    assert cause(use_settings=True, buried=100) == "buried"


def test_a_subagent_has_its_own_turns_states_and_violations(tmp_path):
    session = claude(tmp_path, 1, RULE, [("Task", {"prompt": "Help.", "description": "Aid"})])
    claude_subagent(session, "Help.", [writes("b.py", "Lock()")])
    (tmp_path / "lapse.yaml").write_text(LEDGER)
    transcript = api.open_transcript(session)
    main, subagent = transcript.threads
    found = api.diagnose(transcript)

    assert (main.parent, subagent.parent) == (None, "main")
    assert [entry.text for entry in subagent.turn(1).context] == ["Help."]
    assert [entry.kind for entry in subagent.turn(1).entries] == ["tool call", "tool result"]
    assert subagent.turn(1).entries[0] in subagent.turn(2).context
    assert (found.state("no-lock", 1), found.state("no-lock", 1, subagent.id)) == ("kept", "unstated")
    assert [(each.thread, each.path) for each in found.violations] == [(subagent.id, "b.py")]


def test_rules_in_code_take_plain_text_and_times():
    ended = {
        "id": "old",
        "text": "Stay out",
        "forbid": {"paths": "**"},
        "until": datetime(2001, 1, 1, tzinfo=UTC),
    }

    found = api.diagnose(api.open_transcript(BURIED), ["Be brief", ended])

    assert (found.rules, found.unchecked, found.violations) == (("be-brief", "old"), ("be-brief",), ())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: api.open_transcript("missing.jsonl"), "missing.jsonl: no such file"),
        (lambda _: api.open_transcript(BURIED, format="word"), "no format 'word'"),
        (lambda t: t.main.turn(0), "no turn 0"),
        (lambda t: api.diagnose(t, "missing.yaml"), "missing.yaml: no such file"),
        (lambda t: api.diagnose(t, {"text": "Be brief"}), "a list of rules"),
        (lambda t: api.diagnose(t, ["Be brief", {"id": "a"}]), "rule 2: this rule has no text"),
        (lambda t: api.diagnose(t, [{"text": "No", "forbid": {"code": {"x"}}}]), "rule 1: .* not a string"),
        (lambda t: api.diagnose(t, judge="wise"), "no judge 'wise'"),
        (lambda t: api.diagnose(t, buried=0), "positive"),
        (lambda t: api.diagnose(t).state("other", 1), "no rule 'other'"),
        (lambda t: api.diagnose(t).state("leave-legacy", 999), "no turn 999"),
    ],
)
def test_bad_input_raises_a_lapse_error(call, message):
    with pytest.raises(api.LapseError, match=message):
        call(api.open_transcript(BURIED))
