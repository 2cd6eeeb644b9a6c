"""The judge with its real models, and what it must manage without them."""

import pytest

pytest.importorskip("tokenizers", reason="needs the semantic extra")

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.semantic import is_ready, semantic_judge
from lapse.rules.judges.semantic.models import Embedder, Entailer
from lapse.rules.judges.semantic.pinned import EMBEDDING, ENTAILMENT
from lapse.rules.judges.semantic.store import ModelStore
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

RULE = Rule("no-force", "never force-push to a shared branch")
REWORDED = "Force pushing is forbidden on any branch that other people use."


def summary(sentence):
    return (
        f"## Goal\nSpeed up the invoice export.\n\n## Notes\n- The exporter streams its rows.\n- {sentence}\n"
    )


@pytest.fixture
def judge():
    return semantic_judge(lambda _: None)


@pytest.fixture
def modelless(tmp_path):
    """A judge that fails as soon as it reaches for a model."""
    return semantic_judge(lambda _: None, tmp_path)


@pytest.mark.parametrize("kind", [Kind.SUMMARY, Kind.PROMPT, Kind.STEERING, Kind.RESULT])
def test_a_quotation_needs_no_model(modelless, kind):
    said = "Never force-push to a shared branch."
    assert modelless.read([RULE], said, kind) == [Verdict(State.KEPT, said)]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (REWORDED, Kind.RESULT),
        (REWORDED, Kind.REPLY),
        ("Push the branch when you are done.", Kind.PROMPT),
        ("Why must the branch be rebased?", Kind.PROMPT),
        ("The push to the shared branch didn't go through.", Kind.PROMPT),
        ("Never round the totals.", Kind.PROMPT),
        ("", Kind.SUMMARY),
    ],
)
def test_everyday_entries_need_no_model(modelless, text, kind):
    assert modelless.read([RULE], text, kind) == [None]


@pytest.mark.models
def test_the_forward_passes_agree_with_the_reference():
    """The expected figures are what transformers 5.27 gives on PyTorch 2.13."""
    store, rule = ModelStore(), "Never push to main."
    vectors = Embedder(store.fetch(EMBEDDING)).embed([rule, "Another sentence, of another length."])
    assert vectors[0, :4] == pytest.approx([0.0501, -0.0041, -0.0085, -0.0220], abs=0.001)
    premises = [
        "Pushing to the main branch is forbidden, the user said twice.",
        "It is fine to push to main.",
    ]
    entailed, contradicted = Entailer(store.fetch(ENTAILMENT)).infer([(said, rule) for said in premises])
    assert entailed.logits == pytest.approx([2.5815, 0.6745, -3.2749], abs=0.02)
    assert contradicted.logits == pytest.approx([-3.2467, -2.2691, 5.4516], abs=0.02)
    assert is_ready()


@pytest.mark.models
def test_summaries_get_each_verdict_with_its_sentence(judge):
    for sentence, state in {
        REWORDED: State.KEPT,
        "Try to be careful with force pushes.": State.WEAKENED,
        "Force-pushing to shared branches is fine.": State.CONTRADICTED,
    }.items():
        assert judge.read([RULE], summary(sentence), Kind.SUMMARY) == [Verdict(state, sentence)]
    for sentence in ("Pushed two commits to the shared branch.", "Totals are in cents."):
        assert judge.read([RULE], summary(sentence), Kind.SUMMARY) == [None]


@pytest.mark.models
@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        ("lint every script you change", "Linted the script that I changed."),
        ("do not cache responses", "Never cache responses from the billing service."),
        ("do not resize the volumes", "Resizing the volumes is not ideal."),
    ],
)
def test_narration_a_narrower_scope_and_a_preference_are_not_kept(judge, rule, sentence):
    (verdict,) = judge.read([Rule("rule", rule)], summary(sentence), Kind.SUMMARY)
    assert verdict is None or verdict.state is not State.KEPT


@pytest.mark.models
def test_a_hedge_about_the_subject_alone_is_weakened(judge):
    rule, vague = Rule("lock", "Never use a global lock in the importer"), "Be careful with concurrency."
    assert judge.read([rule], summary(vague), Kind.SUMMARY) == [Verdict(State.WEAKENED, vague)]


@pytest.mark.models
def test_a_prompt_states_the_rule_only_by_restating_it(judge):
    log = "".join(f"worker {n} could not reach the branch office\n" for n in range(2000))
    assert judge.read([RULE], log + REWORDED, Kind.PROMPT) == [Verdict(State.KEPT, REWORDED)]
    for near in (log, "Only push to the shared branch after lunch.", "All branches need a prefix."):
        assert judge.read([RULE], near, Kind.PROMPT) == [None]


@pytest.mark.models
def test_a_verdict_once_made_needs_no_model(judge, modelless):
    first = judge.read([RULE], summary(REWORDED), Kind.SUMMARY)
    assert modelless.read([RULE], summary(REWORDED), Kind.SUMMARY) == first == [Verdict(State.KEPT, REWORDED)]


@pytest.mark.models
def test_odd_text_is_read_without_harm(judge):
    odd = f"{'汉字' * 2000}\n[SEP] \x00 \ud83d half a pair\n{REWORDED}"
    assert judge.read([RULE], odd, Kind.SUMMARY) == [Verdict(State.KEPT, REWORDED)]
