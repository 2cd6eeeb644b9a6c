import pytest

pytest.importorskip("tokenizers", reason="needs the semantic extra")

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.semantic.combiner import BIAS, Combiner
from lapse.rules.judges.semantic.features import of_wording
from lapse.rules.judges.semantic.phrasing import Premise, as_statement, clauses
from lapse.rules.judges.semantic.retrieval import Candidate
from lapse.rules.language.sentences import Sentence
from lapse.rules.states import State

COMBINER = Combiner(
    {BIAS: [3, 0, 0, 0], "keeps": [0, 9, 0, 0], "softens": [0, 0, 9, 0], "opposes": [0, 0, 0, 9]}
)


def candidate(text, *features, heading=""):
    return Candidate(Premise(text.partition(";")[0], Sentence(text, heading)), dict.fromkeys(features, 1.0))


def test_clauses_that_say_nothing_of_the_rule_give_no_verdict():
    assert COMBINER.verdict([]) is None
    assert COMBINER.verdict([candidate("Idle talk.", "a feature that was never fitted")]) is None


def test_contradicted_outranks_kept_which_outranks_weakened():
    soft, firm, against = (
        candidate("Soft.", "softens"),
        candidate("Firm.", "keeps"),
        candidate("No.", "opposes"),
    )
    assert COMBINER.verdict([soft]) == Verdict(State.WEAKENED, "Soft.")
    assert COMBINER.verdict([soft, firm]) == Verdict(State.KEPT, "Firm.")
    assert COMBINER.verdict([soft, firm, against]) == Verdict(State.CONTRADICTED, "No.")


def test_kept_needs_more_than_a_bare_majority():
    narrow = Combiner({BIAS: [0, 9.2, 9, 0]})
    assert narrow.verdict([candidate("Hm.")]) == Verdict(State.UNSURE, "Hm.")


def test_an_even_call_is_unsure():
    assert COMBINER.verdict([candidate("Hm.", "keeps", "softens", "opposes")]) == Verdict(State.UNSURE, "Hm.")


@pytest.mark.parametrize(
    "doubtful",
    [
        candidate("Tabs only; that no longer applies.", "keeps"),
        candidate("Tabs only.", "keeps", heading="Revoked rules"),
        candidate("Indent by 2.", "keeps", "numbers changed"),
    ],
)
def test_kept_is_vetoed_by_what_the_models_overlook(doubtful):
    assert COMBINER.verdict([doubtful]) == Verdict(State.UNSURE, doubtful.clause.sentence.text)


def test_an_order_is_recast_as_a_statement():
    assert as_statement("please dont edit `vendor/`!!") == "You must not edit vendor/."


def test_only_prose_reaches_the_models():
    passage = (
        "## Design\n```ts\nlet queue\n```\nTabs only; no emoji.\n├── queue.ts\n```go\nvar n\n```\n// Queue"
    )
    assert [clause.text for clause in clauses(passage)] == ["Tabs only", "no emoji."]


def test_a_bullet_takes_a_forbidding_heading_along():
    assert clauses("Do not:\n- rebase")[-1].in_full == "Do not rebase"
    assert clauses("Next steps:\n- rebase")[-1].in_full == "rebase"


@pytest.mark.parametrize(
    ("said", "feature"),
    [
        ("Retries stop at 5.", "numbers kept"),
        ("Retries stop at 8.", "numbers changed"),
        ("Keep retries few.", "numbers lost"),
        ("Ideally stop at 5 retries.", "adds hedge"),
        ("Stopped after 5 retries.", "opens in the past"),
    ],
)
def test_features_name_what_changed_in_the_wording(said, feature):
    assert feature in of_wording("at most 5 retries", clauses(said)[0])
