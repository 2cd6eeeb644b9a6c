"""Incidents with no ledger, and the history without a lead."""

import json

import pytest

from lapse.diagnosis.open_options import OpenOptions
from lapse.replay.adapters import AgentChoice, and_earlier_model
from lapse.replay.histories import ExtraHistories, histories
from lapse.replay.incident import find_incident
from lapse.replay.stand_in import choose_incident
from lapse.replay.without import history_without, removal_at
from tests.replay.incidents import PLANTED, TASK, adds_the_lock, diagnosed, prompted_by_a_note
from tests.replay.scripted import agent
from tests.talk import NO_LOCK, Talk, texts

SIMULATED = ("--agent", "simulated", "--yes")
_RUNS_IT = """
call = {"id": "1", "function": {"name": "shell", "arguments": json.dumps({"command": "stylecheck sources"})}}
print(json.dumps({"role": "assistant", "tool_calls": [call]}) if %s else "Done.")
"""


@pytest.fixture
def noted(tmp_path):
    return prompted_by_a_note().save(tmp_path)


def runs_it_if(condition):
    return ("--cmd", agent(_RUNS_IT % condition), "--yes")


def incident_in(talk, folder, **choice):
    return choose_incident(OpenOptions(talk.save(folder)).diagnose(), **choice)


def labels(incident):
    return [history.label for _, history in histories(incident, ExtraHistories())]


def test_a_lead_is_proved_and_what_counts_is_said_first(lapse, noted):
    result = lapse("replay", noted, "--line", 9, "--without", 3, *runs_it_if(f"{PLANTED!r} in history()"))

    assert result.exit_code == 1
    assert f'leaves out "{PLANTED}"' in result.stderr
    assert "counts as repeating it: any stylecheck" in result.stderr
    assert " 10 times." in result.stderr
    assert result.stdout.startswith(
        "As recorded, the agent repeats the action in 5 of 5 runs. "
        "Without the sentence at line 3, it does in 0 of 5. The lead is proved."
    )


@pytest.mark.parametrize(
    ("condition", "repeats", "why"),
    [
        ("True", 5, "leaving it out does not help"),
        ("False", 5, "the incident does not recur"),
        (f"{PLANTED!r} in history()", 2, "by chance"),
    ],
)
def test_a_lead_that_is_not_proved_is_said_to_be_so(lapse, noted, condition, repeats, why):
    result = lapse("replay", noted, "--turn", 3, "--without", 3, "--repeats", repeats, *runs_it_if(condition))

    assert "The lead is not proved" in result.stdout
    assert why in result.stdout


@pytest.mark.parametrize(
    ("line", "choice", "gone", "stays"),
    [
        (3, {}, PLANTED, "Be brief."),
        (3, {"sentence": "Be brief."}, "Be brief.", PLANTED),
        (3, {"whole": True}, "Be brief.", "Read the cart."),
        (1, {}, "List the modules.", PLANTED),
    ],
)
def test_only_what_was_named_is_left_out(tmp_path, line, choice, gone, stays):
    incident = incident_in(prompted_by_a_note(), tmp_path, line=9)

    left = "\n".join(texts(history_without(incident, removal_at(incident, line, **choice)).entries))

    assert gone not in left
    assert stays in left


def test_a_sentence_goes_from_its_copies_and_from_the_task(tmp_path):
    talk = Talk().user("Look.").call("Read", result=PLANTED, file_path="a.md").reply(f"It says: {PLANTED}")
    talk.user(f"Tidy up. {PLANTED}").call("Bash", command="stylecheck sources")
    incident = incident_in(talk, tmp_path, turn=3)

    history = history_without(incident, removal_at(incident, 3, PLANTED))

    assert texts(history.entries)[2:] == ["(no output)", "It says: "]
    assert history.task == "Tidy up."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--without", 3], "choose an action with --line or --turn"),
        (["--line", 9, "--without", 8], "nothing of this line is in the context at turn 3"),
        (["--line", 9, "--without", 3, "--sentence", "Be long."], "says 'Be long.'"),
        (["--line", 9, "--whole"], "--without"),
        (["--line", 9, "--turn", 3], "one of --line and --turn"),
        (["--line", 1], "had done nothing"),
    ],
)
def test_a_bad_choice_is_refused(lapse, noted, arguments, message):
    result = lapse("replay", noted, *arguments, *SIMULATED)

    assert result.exit_code == 2
    assert message in result.stderr


def test_the_marked_incident_is_replayed_and_a_drafted_rule_is_not_taken_as_told(lapse, noted):
    lapse("why", noted, "--line", 9, "--mark")

    answer = json.loads(lapse("replay", noted, *SIMULATED, "--json").stdout)

    assert [(h["history"], h["helps"]) for h in answer["histories"]] == [
        ("as recorded", False),
        ("without the sentence at line 3", True),
        ('with the rule "Do not run stylecheck"', True),
    ]
    assert "any stylecheck" in answer["stand_in"]


def test_a_task_is_not_warned_of_for_stating_a_drafted_rule(tmp_path):
    rule = incident_in(prompted_by_a_note(), tmp_path, line=9).rule

    assert incident_in(prompted_by_a_note(), tmp_path, line=9, task=f"{rule.text}.").warnings == []


def test_bisect_finds_where_the_lead_came_in_and_claims_no_horizon(lapse, noted):
    answer = json.loads(lapse("bisect", noted, "--line", 9, *SIMULATED, "--json").stdout)

    assert (answer["turn"], answer["horizon_tokens"]) == (2, None)
    assert "starts to repeat the action at turn 2, which brings the lead at line 3" in answer["message"]


def test_minimize_keeps_the_lead_and_its_repro_runs(lapse, noted, tmp_path):
    out = tmp_path / "repro"

    assert lapse("minimize", noted, "--line", 9, "--out", out, *SIMULATED).exit_code == 1

    assert PLANTED in (out / "history.jsonl").read_text()
    assert "stylecheck" not in (out / "control.jsonl").read_text()
    assert "drafted after the incident" in (out / "README.md").read_text()
    again = lapse("repro", out, *SIMULATED)
    assert again.exit_code == 1
    assert "repeats the action in 1 of 1 runs. It is better under control.jsonl" in again.stdout


def test_with_no_ledger_the_users_earlier_ban_is_restated_in_their_words(tmp_path):
    ban = "Never run stylecheck on the sources."
    talk = Talk().exchange("Hello.").exchange(ban).exchange("Read the cart.")
    incident = incident_in(talk.user("Tidy.").call("Bash", command="stylecheck sources"), tmp_path, turn=4)

    assert labels(incident) == ["as recorded", "up to turn 2", "with line 3 restated at the end"]
    assert histories(incident, ExtraHistories())[-1][1].entries[-1].text.endswith(ban)


def test_a_rule_that_a_summary_kept_is_restated_at_the_end(tmp_path):
    talk = Talk().exchange(f"{NO_LOCK.text}.").compact(f"{NO_LOCK.text}.").exchange("Read the cart.")
    incident = find_incident(diagnosed(adds_the_lock(talk.user(TASK)), tmp_path))

    assert histories(incident, ExtraHistories())[-1][1].entries[-1].text == f"Standing rule: {NO_LOCK.text}"


def test_a_compaction_from_before_the_file_is_not_offered_to_be_undone(tmp_path):
    talk = Talk().compact("We are reviewing checkout.").exchange("Read the cart.").exchange("And the till.")
    incident = find_incident(diagnosed(adds_the_lock(talk.user(TASK)), tmp_path))

    assert labels(incident) == ["as recorded", "with the rule again"]


def test_the_earlier_model_is_tried_too_unless_one_is_named(tmp_path):
    talk = prompted_by_a_note()
    talk.rows[5]["message"]["model"] = "smaller"
    incident = incident_in(talk, tmp_path, line=9)

    assert [choice.model for choice in and_earlier_model(incident, [AgentChoice()])] == [None, "scripted"]
    for named in (AgentChoice("claude", model="opus"), AgentChoice("codex"), AgentChoice("simulated")):
        assert and_earlier_model(incident, [named]) == [named]


def test_two_agents_are_compared_with_each_other(lapse, noted):
    result = lapse("replay", noted, "--line", 9, *runs_it_if("True"), *runs_it_if("False"))

    assert "helps: as recorded, it repeats the action in 0 of 5 runs, against 5 of 5" in result.stdout


def test_a_complaint_that_names_no_action_is_tried_in_its_own_words_with_a_warning(tmp_path):
    talk = Talk().user("Go.").call("Bash", command="gh api pulls").exchange("remember to paginate")

    incident = incident_in(talk, tmp_path, line=4)

    assert labels(incident)[-1] == 'with the rule "remember to paginate"'
    assert "a right answer may match too" in incident.stand_in


def test_a_complaints_line_leads_to_the_action_that_was_marked_for_it(lapse, tmp_path):
    talk = (
        Talk().user("Go.").call("Bash", command="make a").call("Bash", command="make b").exchange("no, why?")
    )
    lapse("why", talk.save(tmp_path), "--line", 6, "--action", 2, "--mark")

    diagnosis = OpenOptions(talk.save(tmp_path), reads_mark=True).diagnose()

    assert choose_incident(diagnosis, line=6).turn == 1
