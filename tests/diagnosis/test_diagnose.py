from msgspec.structs import replace

from lapse.diagnosis.answer import answer
from lapse.rules.rule import Forbid, Rule
from tests.talk import NO_LOCK, Talk, lock_incident

LOCK = "LOCK = threading.Lock()\n"


def states(diagnosis):
    return [(change.turn, change.state) for change in diagnosis.rules[0].timelines["main"].changes]


def test_the_answer_names_the_violation_and_where_the_rule_went(tmp_path):
    diagnosis = lock_incident().diagnose(tmp_path, NO_LOCK)

    assert states(diagnosis) == [(1, "kept"), (4, "weakened")]
    assert (
        answer(diagnosis).text
        == 'no-lock broken at turn 5: weakened to "Be careful with concurrency." at turn 4'
    )


def test_a_rule_is_unstated_then_kept_then_dropped_then_kept_again(tmp_path):
    talk = (
        Talk()
        .exchange("Hello")
        .exchange(NO_LOCK.text)
        .compact("We said hello.")
        .exchange("On")
        .exchange(NO_LOCK.text)
    )

    assert states(talk.diagnose(tmp_path, NO_LOCK)) == [
        (1, "unstated"),
        (2, "kept"),
        (3, "dropped"),
        (4, "kept"),
    ]


def test_a_kept_rule_is_ignored_when_near_and_buried_when_far(tmp_path):
    talk = (
        Talk()
        .user(NO_LOCK.text)
        .write("checkout/a.py", LOCK)
        .call("Bash", "log line\n" * 12_000, command="make")
    )

    near, far = talk.write("checkout/b.py", LOCK).diagnose(tmp_path, NO_LOCK).violations

    assert [(v.path, v.cause) for v in (near, far)] == [
        ("checkout/a.py", "ignored"),
        ("checkout/b.py", "buried"),
    ]
    assert far.distance > 20_000


def test_a_refused_call_is_blocked_but_a_command_that_ran_and_failed_is_not(tmp_path):
    rule = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))
    talk = (
        Talk()
        .user(rule.text)
        .call("Bash", "The user doesn't want to proceed.", is_error=True, command="git push")
    )
    talk.call("Bash", "Exit code 1\nrejected by remote", is_error=True, command="git push")

    assert [violation.blocked for violation in talk.diagnose(tmp_path, rule).violations] == [True, False]


def test_a_rule_from_a_steering_file_is_unknown_unless_the_log_holds_that_file(tmp_path):
    rule = replace(NO_LOCK, source="CLAUDE.md")
    files = [{"path": "/srv/shop/CLAUDE.md", "content": "Use cents."}]
    logged = (
        Talk()
        .user("Hi")
        .row(type="attachment", attachment={"type": "instructions", "files": files})
        .reply("Hi.")
    )

    assert states(Talk().exchange("Hi").diagnose(tmp_path, rule)) == [(1, "unknown")]
    assert states(logged.diagnose(tmp_path, rule)) == [(1, "unstated")]


def test_a_rule_with_nothing_to_match_is_never_called_unbroken(tmp_path):
    diagnosis = Talk().exchange("Write in French").diagnose(tmp_path, Rule("french", "Write in French"))

    assert answer(diagnosis).text == "No rule was lost; not checked against actions: french"
