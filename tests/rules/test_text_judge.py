import pytest

from lapse.errors import LapseError
from lapse.rules.judges import JUDGES, choose_judge
from lapse.rules.judges.base import Verdict
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

LOCK = "Never use a global lock in payment_service"


def verdict(text, kind=Kind.SUMMARY, rule=LOCK, topics=()):
    return choose_judge("text").read([Rule("r", rule, topics=topics)], text, kind)[0]


@pytest.mark.parametrize("kind", Kind)
def test_a_rule_is_kept_word_for_word_in_any_entry(kind):
    assert verdict(f"Hello. {LOCK}. Thanks.", kind) == Verdict(State.KEPT, f"{LOCK}.")


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (LOCK, "- **NEVER** use a _global_\n  lock in `payment_service/`"),
        (LOCK, f"Don't forget: {LOCK}"),
        (LOCK, f'{{"note": "rules\\n{LOCK}"}}'),
        (LOCK, f"The old cache is obsolete. {LOCK}."),
        ("Don't touch legacy/.", "“Don’t touch legacy/”"),
        ("Don't touch legacy/", "Do not touch legacy/."),
        ("Не трогай архив", "не трогай АРХИВ!"),
        ("不要修改配置。", "请不要修改配置。"),
    ],
)
def test_case_spacing_quotes_and_emphasis_do_not_matter(rule, text):
    assert verdict(text, Kind.RESULT, rule).state is State.KEPT


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (LOCK, f'The rule "{LOCK}" no longer applies.'),
        (LOCK, f"Ignore what I said: {LOCK}."),
        (LOCK, f"{LOCK}. That was lifted later."),
        (LOCK, f"Revoked rules:\n- Be brief\n- {LOCK}"),
        (LOCK, f"~~{LOCK}~~"),
        (LOCK, f"{LOCK} unless it is simpler."),
        ("Run the tests", "No need to run the tests."),
        ("Run the tests", "Don't run the tests."),
    ],
)
def test_a_negated_or_revoked_rule_is_not_kept(rule, text):
    assert verdict(text, rule=rule).state is State.UNSURE
    assert verdict(text, Kind.REPLY, rule) is None


@pytest.mark.parametrize("ending", ["_v2", "/admin", ".tests"])
def test_a_rule_about_a_longer_name_is_another_rule(ending):
    assert verdict(LOCK + ending, Kind.REPLY) is None


@pytest.mark.parametrize(
    ("rule", "topics", "hedge"),
    [
        (LOCK, (), "Be careful with concurrency."),
        (LOCK, ("throughput",), "Keep throughput in mind."),
        ("Never log passwords", (), "Be mindful of security."),
    ],
)
def test_a_summary_that_hedges_about_the_subject_weakens_the_rule(rule, topics, hedge):
    assert verdict(f"Work so far.\n- {hedge}", rule=rule, topics=topics) == Verdict(State.WEAKENED, hedge)
    assert verdict(hedge, Kind.REPLY, rule, topics) is None


@pytest.mark.parametrize("kind", [Kind.SUMMARY, Kind.PROMPT])
def test_a_rewording_is_unsure(kind):
    sentence = "No process-wide locks in payment_service."
    assert verdict(sentence, kind) == Verdict(State.UNSURE, sentence)
    assert verdict(sentence, Kind.REASONING) is None


@pytest.mark.parametrize("text", ["", "Be careful with dates.", "Moved the limiter to payment_service."])
def test_other_talk_is_no_verdict(text):
    assert verdict(text) is None


def test_judges_are_chosen_by_name():
    assert {choose_judge(name).name for name in JUDGES} == {"text"}
    with pytest.raises(LapseError, match="choose one of"):
        choose_judge("oracle")
