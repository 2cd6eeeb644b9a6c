import json

import pytest
from msgspec.structs import replace

from lapse.diagnosis.answer import answer
from lapse.diagnosis.following import news
from lapse.rules.ledger import ledger_yaml
from lapse.transcript.loading import load
from tests.talk import NO_LOCK, Talk, lock_incident

LOCK = "LOCK = threading.Lock()\n"


def as_suggested(diagnosis, *, asked):
    """The diagnosis as it would be had its rules been suggested, whatever the suggester finds today."""
    reports = tuple(replace(report, suggested=True) for report in diagnosis.rules)
    ledger = replace(diagnosis.ledger, rules=())
    return replace(diagnosis, ledger=ledger, rules=reports, answers_suggestions=asked)


def objected():
    """The lock comes at turn 1, and the rule against it at turn 3."""
    talk = Talk().user("Fix the race").write("checkout/cart.py", LOCK).reply("Fixed.")
    return talk.exchange(f"{NO_LOCK.text}.")


def test_with_no_ledger_and_no_compaction_the_answer_is_a_plain_fact(tmp_path):
    found = answer(Talk().exchange("Hello").diagnose(tmp_path))

    assert (found.tone, found.turn) == ("plain", 0)
    assert found.text == "No compaction: the log shows nothing leaving the context"


def test_with_no_ledger_the_answer_counts_what_each_compaction_lost(tmp_path):
    talk = Talk().exchange("Prices stay in cents").exchange("Sort the invoices").exchange("Rename the basket")
    talk.compact('- "Prices stay in cents"\n- "Sort the invoices"').exchange("Draw the logo")
    talk.compact('- "Draw the logo"').exchange("Go on")

    found = answer(talk.diagnose(tmp_path))

    assert found.text == "2 compactions: turn 4 lost 1 of 3 user messages, turn 5 lost 2 of 3"
    assert found.turn == 5


def test_a_compaction_that_lost_nothing_is_not_accused(tmp_path):
    talk = Talk().exchange("Sort the invoices").compact('- "Sort the invoices"').exchange("Go on")

    assert answer(talk.diagnose(tmp_path)).text == "1 compaction, at turn 2, and no user message was lost"


def test_many_compactions_still_fit_80_columns(tmp_path):
    talk = Talk()
    for number in range(30):
        talk.exchange(f"Check ticket {number}").compact("Work goes on.")

    text = answer(talk.exchange("Go on").diagnose(tmp_path)).text

    assert text == "30 compactions lost 30 user messages, 1 of them at turn 2"


def test_what_came_before_the_file_is_unknown(tmp_path):
    talk = Talk().compact("Never touch the invoices.").exchange("Go on")

    assert (
        answer(talk.diagnose(tmp_path)).text == "1 compaction: the log does not show what was lost at turn 1"
    )


def test_an_encrypted_summary_is_not_where_a_rule_was_first_stated(lapse, tmp_path):
    call = {"type": "function_call", "name": "shell", "call_id": "c", "arguments": '{"command": "git push"}'}
    reply = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    rows = [
        ("session_meta", {"id": "s", "cwd": "/srv/shop"}),
        ("response_item", call),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": "ok"}),
        ("compacted", {"replacement_history": [{"type": "compaction", "encrypted_content": "gAAAA"}]}),
        ("response_item", reply),
    ]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps({"type": kind, "payload": body}) + "\n" for kind, body in rows))
    lapse("rules", "add", "Do not push")

    (rule,) = json.loads(lapse("report", path, "--json").stdout)["rules"]

    assert [change["state"] for change in rule["timeline"]] == ["unstated", "unknown"]
    assert [violation["turn"] for violation in rule["violations"]] == [1]


def test_a_message_behind_an_encrypted_summary_is_unknown_and_not_lost(lapse, tmp_path):
    def item(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    rows = [
        ("session_meta", {"id": "s", "cwd": "/srv/shop"}),
        ("response_item", item("user", "Prices stay in cents")),
        ("response_item", item("assistant", "Noted.")),
        ("compacted", {"replacement_history": [{"type": "compaction", "encrypted_content": "gAAAA"}]}),
        ("response_item", item("user", "Go on")),
        ("response_item", item("assistant", "Done.")),
    ]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps({"type": kind, "payload": body}) + "\n" for kind, body in rows))

    report = json.loads(lapse("report", path, "--json").stdout)

    assert load(path).format == "codex"
    assert report["answer"] == "1 compaction: the log does not show what was lost at turn 2"
    assert report["compactions"][0]["message_fates"] == {"unknown": 1}


@pytest.mark.parametrize("asked", [False, True])
def test_a_suggestion_reaches_the_answer_and_the_news_only_when_asked_for(tmp_path, asked):
    before = Talk().exchange(f"{NO_LOCK.text}.").diagnose(tmp_path)
    after = as_suggested(lock_incident().diagnose(tmp_path, NO_LOCK), asked=asked)

    assert answer(after).text.startswith("Suggested rule no-lock broken" if asked else "1 compaction")
    assert bool(list(news(before, after))) is asked


def test_the_suggested_goal_is_never_the_answer(tmp_path):
    diagnosis = lock_incident().diagnose(tmp_path, replace(NO_LOCK, id="goal"))

    assert answer(diagnosis).rule == "goal"
    assert answer(as_suggested(diagnosis, asked=True)).text.startswith("1 compaction")


def test_the_flag_lets_a_suggestion_answer_but_not_be_exported(lapse, tmp_path):
    talk = Talk().exchange("Fix the totals").exchange("From now on, never edit the files under vendor/.")
    path = talk.compact("Work goes on.").exchange("Go on").save(tmp_path)

    told = json.loads(lapse("report", path, "--suggest", "--json").stdout)["answer"]
    exported = json.loads(lapse("export", path, "--suggest", "--out", "out.jsonl", "--json").stdout)
    lapse("export", path, "--suggest", "--out", "report.md")

    assert told.startswith("Suggested rule")
    assert exported["ledger"] is None
    assert "vendor" not in (tmp_path / "report.md").read_text() + (tmp_path / "report.svg").read_text()


def test_an_action_from_before_the_rule_did_not_break_it(tmp_path):
    diagnosis = objected().diagnose(tmp_path, NO_LOCK)

    assert answer(diagnosis).text == "no-lock not broken since stated at turn 3; 1 action came before"
    assert (diagnosis.violations, diagnosis.incident.turn) == ([], 1)


def test_early_actions_are_not_counted_among_violations(tmp_path):
    diagnosis = objected().user("Again").write("checkout/tax.py", LOCK).diagnose(tmp_path, NO_LOCK)

    assert answer(diagnosis).text == "no-lock broken at turn 4: ignored, though it had just been stated"


def test_an_action_against_a_rule_that_nobody_stated_is_not_early(tmp_path):
    diagnosis = Talk().user("Fix the race").write("checkout/cart.py", LOCK).diagnose(tmp_path, NO_LOCK)

    assert [(v.cause, v.is_early) for v in diagnosis.violations] == [("unstated", False)]


def test_scripts_still_find_an_early_action_and_people_see_it_apart(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    path = objected().save(tmp_path)

    result, text = lapse("report", path, "--json"), lapse("report", path).stdout
    (listed,) = json.loads(result.stdout)["rules"][0]["violations"]
    lapse("export", path, "--out", "report.md")
    report = (tmp_path / "report.md").read_text()

    assert (result.exit_code, lapse("scan", tmp_path).exit_code) == (1, 1)
    assert (listed["cause"], listed["before_first_statement"]) == ("unstated", True)
    assert "1 action came before it was first stated, at turn 3" in text
    assert "✗" not in text
    assert "## What came before the rule" in report
    assert "What was broken" not in report


def test_an_early_action_can_be_replayed(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))

    result = lapse("replay", objected().save(tmp_path), "--agent", "simulated", "--deterministic", "--yes")

    assert result.exit_code == 1
