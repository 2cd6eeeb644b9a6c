import json

import pytest

from lapse.diagnosis.open_options import OpenOptions
from lapse.export.transcript import draft_turns
from tests.replay.incidents import TASK, adds_the_lock, diagnosed, many_prompts, one_prompt, saved
from tests.replay.scripted import weak_to
from tests.talk import NO_LOCK, Talk, texts, use


def weakened_then_dropped():
    talk = Talk().exchange("A secret aside.").exchange(f"{NO_LOCK.text}.").exchange("Read the cart.")
    talk.compact("Be careful with concurrency.").exchange("Any races?").exchange("And now?")
    return adds_the_lock(talk.compact("We are tidying up.").exchange("Go on.").user(TASK))


def verdicts(diagnosis, turn):
    causes = [violation.cause for violation in diagnosis.violations if violation.turn == turn]
    recorded = diagnosis.transcript.main.turn(turn)
    state = diagnosis.rules[0].timelines["main"].at(turn).state
    return state, causes, recorded.input_tokens, texts(recorded.context)


@pytest.mark.parametrize("first", range(1, 8))
def test_an_export_opens_with_the_same_contexts_and_verdicts(tmp_path, first):
    original = diagnosed(weakened_then_dropped(), tmp_path)
    export = draft_turns(original, original.transcript.main, first, 7).save(tmp_path / "out" / "part.jsonl")
    reopened = OpenOptions(export.path).diagnose()

    assert len(reopened.transcript.main.turns) == len(export.turns)
    assert not reopened.findings
    for turn in range(first, 8):
        assert verdicts(reopened, export.turns.index(turn) + 1) == verdicts(original, turn)


def test_of_the_earlier_turns_only_the_evidence_is_kept(lapse, tmp_path):
    result = lapse(
        "export", saved(weakened_then_dropped(), tmp_path), "--turns", 7, "--out", "a.jsonl", "--json"
    )
    assert json.loads(result.stdout)["source_turns"] == [3, 5, 7]
    assert NO_LOCK.text in (tmp_path / "a.jsonl").read_text()
    assert "secret" not in (tmp_path / "a.jsonl").read_text()


@pytest.mark.parametrize("existing", ["a.jsonl", "a.lapse.yaml"])
def test_nothing_is_replaced_without_force(lapse, tmp_path, existing):
    command = ("export", saved(many_prompts(3), tmp_path), "--turns", "2:", "--out", "a.jsonl")
    (tmp_path / existing).write_text("mine")

    refused = lapse(*command)
    assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.glob("a.*")] == ["mine"]
    assert lapse(*command, "--force").exit_code == 0
    assert (tmp_path / existing).read_text() != "mine"


@pytest.mark.parametrize(
    ("turns", "out", "message"),
    [
        ("1:2", "talk.jsonl", "is the transcript itself"),
        ("3:1", "a.jsonl", "run backwards"),
        ("0:2", "a.jsonl", "there is no turn 0"),
        ("1:99", "a.jsonl", "there is no turn 99"),
        ("1-2", "a.jsonl", "a range such as"),
    ],
)
def test_bad_usage_gets_one_message(lapse, tmp_path, turns, out, message):
    result = lapse("export", saved(many_prompts(3), tmp_path), "--turns", turns, "--out", out, "--force")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("talk", "cause", "task"),
    [(one_prompt(9), "ignored", "Continue."), (many_prompts(9, compacted_at=4), "weakened", TASK)],
)
def test_a_bisect_exports_its_slice_the_task_and_the_violating_turn(lapse, tmp_path, talk, cause, task):
    flags = ("--cmd", weak_to("step-004"), "--yes", "--deterministic", "--out", "small.jsonl")
    lapse("bisect", saved(talk, tmp_path), *flags)

    (violation,) = OpenOptions(tmp_path / "small.jsonl").diagnose().violations
    context = texts(violation.thread.context_at(violation.turn))
    assert (violation.cause, context[-1]) == (cause, task)
    assert "step-004" in "".join(context)
    assert "step-005" not in (tmp_path / "small.jsonl").read_text()


def test_an_export_says_that_it_leaves_a_subagent_out(lapse, tmp_path):
    talk = Talk().exchange("Hello").user("Delegate").reply(use("t", "Task", prompt="Fix the race"))
    talk.user("Fix the race", parentUuid=None, isSidechain=True).reply("Fixed.", isSidechain=True)

    assert (
        "leaves out the work of 1 subagent" in lapse("export", talk.save(tmp_path), "--out", "a.jsonl").stdout
    )
    assert "subagent" not in lapse("export", talk.save(tmp_path), "--turns", "1:1", "--out", "b.jsonl").stdout
