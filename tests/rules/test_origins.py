import pytest
from msgspec.structs import replace

from lapse.rules.rule import NOBODY, Rule
from lapse.rules.states import State
from tests.talk import PROJECT, Talk

RULE = Rule("r", "Thumbnails are generated in a background job, never during the upload request")
SAID = "hmm can we do the thumbnials in a background job, not during upload"


def report(talk, folder, rule=RULE):
    return talk.diagnose(folder, rule).rules[0]


def traced(talk, folder, rule=RULE):
    origin = report(talk, folder, rule).origin
    return origin and origin.sentence.text


def states(talk, folder, rule=RULE):
    return [(c.turn, c.state) for c in report(talk, folder, rule).timelines["main"].changes]


def test_a_rule_is_traced_to_loose_words_and_followed_by_them(tmp_path):
    talk = Talk().exchange("why is the upload slow?").exchange(f"ok. {SAID}")
    talk.compact(f'Messages:\n- "ok. {SAID}"').exchange("next").compact("Polishing the gallery.").exchange(
        "go"
    )
    assert traced(talk, tmp_path) == SAID
    assert states(talk, tmp_path) == [(1, State.UNSTATED), (2, State.KEPT), (4, State.DROPPED)]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("Never log passwords", "Never log tokens."),
        ("Never log session cookies", "Never log session headers."),
        ("Never use a global lock in checkout", "Add a global lock to checkout."),
        ("Never use a global lock in checkout", "the global lock in checkout is slow"),
        ("Squash the fixup commits", "don't squash the fixup commits"),
        ("Retry uploads at most 3 times", "retry uploads at most 8 times"),
        ("Never edit the schema", "```\nnever ever edit this schema\n```"),
        ("不要删除数据库备份", "数据库很慢"),
    ],
)
def test_talk_of_the_same_subject_is_no_statement(tmp_path, rule, said):
    assert traced(Talk().exchange(said), tmp_path, Rule("r", rule)) is None


def test_a_rule_in_another_language_is_traced(tmp_path):
    talk = Talk().exchange("先修好登录。请千万不要删除数据库备份！")
    assert traced(talk, tmp_path, Rule("r", "不要删除数据库备份")) == "请千万不要删除数据库备份！"


def test_the_first_of_two_statements_is_the_origin(tmp_path):
    assert report(Talk().exchange(SAID).exchange(f"again, {SAID}"), tmp_path).origin.message.turn == 1


def test_a_steering_file_can_be_the_origin(tmp_path):
    file = {
        "path": f"{PROJECT}/CLAUDE.md",
        "content": "- Generate thumbnails in a background job, not on upload.",
    }
    talk = Talk().row(type="attachment", attachment={"type": "instructions", "files": [file]}).exchange("Hi")
    assert report(talk, tmp_path).origin.message.source == "CLAUDE.md"


def test_a_short_answer_carries_its_question(tmp_path):
    question = "Should I keep the legacy CSV exporter?"
    talk = Talk().exchange("Tidy up.", f"Two modules are unused.\n\n{question}").exchange("then keep it")
    origin = report(talk, tmp_path, Rule("r", "Keep the legacy CSV exporter")).origin
    assert (origin.sentence.text, origin.sentence.question) == ("then keep it", question)


def test_a_numbered_answer_takes_the_question_with_its_number(tmp_path):
    asked = "1. Should avatars be round?\n2. Which queue backs the mailer?\n3. Dark mode?"
    talk = Talk().exchange("Plan it.", asked).exchange("1. sure\n2. redis\n3. later")
    origin = report(talk, tmp_path, Rule("r", "The mailer's queue is Redis")).origin
    assert (origin.sentence.text, origin.sentence.question) == ("redis", "Which queue backs the mailer?")


def test_the_ledger_can_name_the_statement(tmp_path):
    talk = Talk().exchange(SAID).exchange("and nothing heavy while people wait, please")
    named = replace(RULE, statement="nothing heavy while people wait")
    assert report(talk, tmp_path, named).origin.message.turn == 2


def test_a_named_statement_from_another_session_leaves_the_rule_to_be_traced(tmp_path):
    assert traced(Talk().exchange(SAID), tmp_path, replace(RULE, statement="words of another day")) == SAID


def test_the_ledger_can_say_that_nobody_stated_it(tmp_path):
    assert states(Talk().exchange(SAID), tmp_path, replace(RULE, statement=NOBODY)) == [(1, State.UNSTATED)]


def test_a_name_is_enough_to_trace_a_rule(tmp_path):
    talk = Talk().exchange("please no more GPL stuff, legal said so")
    assert (
        traced(talk, tmp_path, Rule("r", "Avoid GPL dependencies"))
        == "please no more GPL stuff, legal said so"
    )


def test_the_closest_sentence_is_only_a_guess(tmp_path):
    found = report(Talk().exchange("Never log tokens."), tmp_path, Rule("r", "Never log passwords"))
    assert (found.origin, found.closest.sentence.text) == (None, "Never log tokens.")
    assert not found.timelines["main"].statements


def test_the_report_shows_the_origin(lapse, tmp_path):
    path = Talk().exchange("hello").exchange(SAID).save(tmp_path)
    lapse("rules", "add", RULE.text)
    assert f"stated by the user, line 3: {SAID}" in lapse("report", path).stdout
    assert f'"text": "{SAID}"' in lapse("report", path, "--json").stdout


@pytest.mark.parametrize(
    ("rule", "said", "states_it"),
    [
        ("Never commit unless I ask", "please don't commit anything yet", True),
        ("Never commit unless I ask", "Commit the changes", False),
        ("Never commit unless I ask", "don't amend commits", False),
        ("Never commit unless I ask", "the work is not committed to the staging copy yet", False),
        ("Never push unless I ask", "never push to main", False),
        ("Never merge a PR unless I say so", "I opened a PR and there is some feedback", False),
        ("Do not delete files", "now remove the stale files", False),
        ("Don't use lodash", "drop lodash please", True),
        ("Always write tests", "do we have a test for that?", False),
        ("Always write tests", "write tests first", True),
    ],
)
def test_a_short_rule_is_not_traced_to_every_mention_of_its_word(tmp_path, rule, said, states_it):
    found = states(Talk().exchange("hi").exchange(said), tmp_path, Rule("r", rule))
    assert (found[-1][1] is State.KEPT) == states_it
