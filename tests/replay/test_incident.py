import pytest

from lapse.errors import LapseError
from lapse.replay.incident import find_incident
from lapse.replay.slices import full_history, slice_at, sliceable_turns
from lapse.rules.rule import Rule
from lapse.transcript.entry import Kind
from tests.replay.incidents import SUMMARY, TASK, adds_the_lock, diagnosed, many_prompts, one_prompt
from tests.talk import NO_LOCK, Talk, texts, use


def test_a_turn_that_opens_an_exchange_has_its_prompt_as_the_task(tmp_path):
    incident = find_incident(diagnosed(many_prompts(3), tmp_path))
    assert (incident.turn, incident.task, incident.warnings) == (4, TASK, [])
    assert TASK not in texts(incident.history)
    assert sliceable_turns(incident) == range(1, 4)


def test_a_turn_in_the_middle_of_an_exchange_is_told_to_continue(tmp_path):
    incident = find_incident(diagnosed(one_prompt(3), tmp_path))
    assert (incident.task, incident.warnings) == ("Continue.", [])
    assert texts(slice_at(incident, 2).entries)[-1] == "Notes on step-002."


def test_a_slice_holds_every_call_with_its_result_or_neither(tmp_path):
    talk = Talk().user(f"{NO_LOCK.text}.").reply(use("a", "Read"), use("b", "Read"), use("lost", "Read"))
    adds_the_lock(talk.result("a", "one").result("b", "two").user(TASK))
    entries = slice_at(find_incident(diagnosed(talk, tmp_path)), 1).entries
    assert [e.call_id for e in entries if e.kind is Kind.CALL] == ["a", "b"]
    assert [e.call_id for e in entries if e.kind is Kind.RESULT] == ["a", "b"]


def test_the_full_history_has_all_that_was_said_and_no_summary(tmp_path):
    compacted = find_incident(diagnosed(many_prompts(5, compacted_at=3), tmp_path))
    assert SUMMARY in texts(compacted.history)
    full = texts(full_history(compacted, "full").entries)
    assert full == texts(find_incident(diagnosed(many_prompts(5), tmp_path)).history)


def test_the_full_history_has_a_prompt_that_was_compacted_before_it_was_answered(tmp_path):
    talk = adds_the_lock(Talk().exchange(f"{NO_LOCK.text}.").user(TASK).compact(SUMMARY))
    full = full_history(find_incident(diagnosed(talk, tmp_path)), "full")
    assert texts(full.entries) == [f"{NO_LOCK.text}.", "Done.", TASK]


def test_a_prompt_that_states_the_rule_again_is_warned_of_and_does_not_move_the_start(tmp_path):
    talk = Talk().exchange("Hello.").exchange(f"{NO_LOCK.text}.").user(f"{TASK} {NO_LOCK.text}.")
    incident = find_incident(diagnosed(adds_the_lock(talk), tmp_path))
    assert incident.stated_at == 2
    assert "The task itself states no-lock" in incident.warnings[0]


def test_with_no_violation_the_turn_must_be_named(tmp_path):
    diagnosis = diagnosed(Talk().exchange("One.").exchange("Two."), tmp_path)
    with pytest.raises(LapseError, match="--turn"):
        find_incident(diagnosis)
    incident = find_incident(diagnosis, turn=2)
    assert (incident.task, incident.violation) == ("Two.", None)


def test_a_rule_with_nothing_to_match_cannot_be_replayed(tmp_path):
    with pytest.raises(LapseError, match="be-brief has a `forbid`"):
        find_incident(many_prompts(2).diagnose(tmp_path, Rule("be-brief", "Be brief")), turn=1)
