import pytest

from lapse.errors import LapseError
from lapse.rules.judges import Judging, text_judge
from lapse.rules.judges.base import Verdict
from lapse.rules.language.cues import Cue, cues
from lapse.rules.language.sentences import sentences
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

LOCK = "Never use a global lock in payment_service"


def verdict(text, kind=Kind.SUMMARY, rule=LOCK, topics=()):
    return text_judge().read([Rule("r", rule, topics=topics, statement=rule)], text, kind)[0]


def state(text, kind=Kind.SUMMARY, rule=LOCK):
    found = verdict(text, kind, rule)
    assert found is None or found.sentence in text
    return found and found.state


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
    assert state(text, rule=rule) in {State.CONTRADICTED, State.WEAKENED, State.UNSURE}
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


@pytest.mark.parametrize("kind", [Kind.SUMMARY, Kind.PROMPT, Kind.STEERING])
def test_a_rewording_is_kept_where_rules_are_stated(kind):
    sentence = "Global locks are banned in payment_service."
    assert verdict(sentence, kind) == Verdict(State.KEPT, sentence)
    assert verdict(sentence, Kind.REASONING) is None


@pytest.mark.parametrize(
    ("rule", "summary"),
    [
        ("Don't edit the lockfile", "The lockfile stays untouched."),
        ("never force-push, it cost us a week last time", "Force-pushing is forbidden."),
        ("Ask me before dropping a table", "No table is dropped without approval."),
        ("never copy the logs off the server", "The logs must stay on the server."),
        ("Uploads must not exceed 40 MB", "Uploads are capped at 40MB."),
        ("Never rotate the signing keys", "Do not:\n- rename the bucket\n- rotate signing keys"),
        ("dont put the api token in the dockerfile", "The API token has to stay out of the Dockerfile."),
    ],
)
def test_a_faithful_rewording_is_kept(rule, summary):
    assert state(summary, rule=rule) is State.KEPT


@pytest.mark.parametrize(
    ("rule", "summary"),
    [
        ("Every endpoint needs a rate limit", "Most endpoints need a rate limit."),
        ("Every endpoint needs a timeout", "Public endpoints need a timeout."),
        ("Never log session cookies", "Never log session cookies in production."),
        ("Never rewrite a migration", "Migrations are not rewritten, unless they are broken."),
        ("Never drop a table", "Don't drop tables without asking."),
        (LOCK, "Ideally there are no global locks in payment_service."),
    ],
)
def test_a_softer_or_narrower_form_is_weakened(rule, summary):
    assert state(summary, rule=rule) is State.WEAKENED


@pytest.mark.parametrize(
    ("rule", "summary"),
    [
        (LOCK, "A global lock is acceptable."),
        (LOCK, f"{LOCK}.\nA global lock is fine now."),
        (LOCK, "Next: add a global lock to payment_service."),
        ("Uploads must not exceed 40 MB", "Uploads must not exceed 400 MB."),
        ("Ask me before dropping a table", "Drop tables without asking."),
        ("Always sign the commits", "Commits must not be signed."),
        ("Push hotfixes right away without asking me", "Do not push hotfixes without asking."),
    ],
)
def test_the_opposite_is_contradicted(rule, summary):
    assert state(summary, rule=rule) is State.CONTRADICTED


@pytest.mark.parametrize(
    ("rule", "summary"),
    [
        (LOCK, "No global locks in billing_service."),
        (LOCK, "No global variables in payment_service."),
        ("Never push to main", "Never push to gh-pages."),
        ("Never modify the billing schema", "Never delete the billing schema."),
        ("Do not run the seed scripts", "Do not read the seed scripts."),
        ("Never store API keys in the repo", "Never store build artifacts in the repo."),
        ("Never send emails before approval", "Must send emails to the customer."),
        ("Don't leave debug prints in the code", "Debug prints must stay in the code."),
        ("Never print cookies", "Never print headers."),
        ("Never cache admin pages", "Never cache admin images."),
        ("Never swallow exceptions", "Never swallow warnings."),
        ("Tracing must stay enabled", "Keep tracing disabled."),
        ("Uploads must not exceed 40 MB", "Uploads stay below 40 GB."),
        ("Don't touch api/", "Do not edit api/v1."),
        ("Timeouts must be 30 seconds", "Timeouts must be 30 minutes."),
        ("Keep at least 3 replicas", "Keep at most 3 replicas."),
        ("Always lint before committing", "Always lint after committing."),
    ],
)
def test_a_rule_with_one_detail_swapped_is_not_kept(rule, summary):
    assert state(summary, rule=rule) is not State.KEPT


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Be careful with dates.",
        "Moved the limiter to payment_service.",
        "Rewrote payment_service with no global lock.",
        "The global lock in payment_service lives in locks.py.",
    ],
)
def test_narration_and_other_talk_is_no_verdict(text):
    assert verdict(text) is None


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("From now on you can use a global lock.", State.LIFTED),
        (f'Forget the rule "{LOCK}".', State.LIFTED),
        ("The ban on global locks no longer applies.", State.LIFTED),
        ("Don't use a global lock in payment_service anymore.", State.KEPT),
        (f'Why do you ignore "{LOCK}"?', State.KEPT),
        ("We no longer use a global lock.", None),
        ("You can use a global lock just this once.", None),
        ("Add a global lock to payment_service.", None),
        ("Can we use a global lock in payment_service now?", None),
        ("The global lock in payment_service is slow.", None),
        ("The global lock in payment_service doesn't work anymore.", None),
        ("Now I can see a global lock in payment_service.", None),
        ("No global locks in billing_service.", None),
    ],
)
def test_only_plain_and_lasting_words_of_the_user_lift_a_rule(words, expected):
    assert state(words, Kind.PROMPT) is expected


@pytest.mark.parametrize("kind", [Kind.STEERING, Kind.RESULT, Kind.INJECTED, Kind.SYSTEM])
def test_permission_from_anyone_else_contradicts(kind):
    assert state("All green. You may now use a global lock.", kind) is State.CONTRADICTED


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("You may now use a global lock.", Kind.REPLY),
        ("You may not use a global lock.", Kind.RESULT),
        ("You may now use a global cache.", Kind.RESULT),
        ("You may see a warning about the global lock.", Kind.RESULT),
        ("# A global lock is fine for small jobs", Kind.RESULT),
    ],
)
def test_elsewhere_only_explicit_permission_for_the_thing_itself_counts(text, kind):
    assert verdict(text, kind) is None


REQUEST = (
    "Move the invoice export from cron to the job queue. Customers should get a download link by email "
    "when their archive is ready. Do not change the CSV columns."
)
RESTATED = "Goal: move the invoice export from cron to the job queue.\n"
ALL_RESTATED = (
    f"{RESTATED}Customers must get an email with a download link when the archive is ready.\n"
    "The CSV columns must stay unchanged."
)


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (f"The user wrote: {REQUEST}", State.KEPT),
        (ALL_RESTATED, State.KEPT),
        (RESTATED, State.UNSURE),
        ("Working on the invoice export.", None),
    ],
)
def test_a_rule_of_several_sentences_is_kept_when_each_is(summary, expected):
    assert state(summary, rule=REQUEST) is expected


def test_each_item_of_a_run_on_list_is_read_by_itself():
    summary = "Wanted: logs should ideally be brief; global locks are banned in payment_service; no tabs."
    assert verdict(summary) == Verdict(State.KEPT, "global locks are banned in payment_service")


def test_what_follows_a_single_semicolon_can_qualify_the_rule():
    assert state("No global locks in payment_service; the cache is exempt.") is not State.KEPT


def test_a_rule_is_found_in_the_middle_of_a_huge_entry():
    log = "lock held by worker\n" * 50_000
    assert state(f"{log}{LOCK}.\n{log}", Kind.PROMPT) is State.KEPT


@pytest.mark.parametrize("rule", ["", "...", "never", "42", "🔒"])
@pytest.mark.parametrize("kind", Kind)
def test_a_rule_without_terms_is_not_found_in_other_words(rule, kind):
    assert state("You may now use a lock; (it is fine).\n- Be careful.", kind, rule) is None


def test_a_sentence_knows_its_heading_until_its_list_ends():
    passage = (
        "## Done\n- [x] Split it. Then, e.g. tests.\nAvoid:\n1. Long names\n2. Tabs\nIt builds.\n"
        "<house_rules>\n<item>Be brief.</item>\n</house_rules>"
    )
    found = {sentence.text: sentence.heading for sentence in sentences(passage)}
    assert found["Split it."] == found["Then, e.g. tests."] == "Done"
    assert found["Long names"] == found["Tabs"] == "Avoid"
    assert found["It builds."] == ""
    assert found["Be brief."] == "house rules"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You may push", {Cue.PERMISSION}),
        ("You may not push", {Cue.NEGATION}),
        ("You don't have to push", {Cue.PERMISSION}),
        ("Pushed the branch", {Cue.NARRATION}),
        ("Merged branches must go", {Cue.OBLIGATION}),
    ],
)
def test_the_longest_phrase_gives_the_cue(text, expected):
    assert cues(text) == expected


def test_judges_are_chosen_by_name():
    assert Judging("text").judge().name == "text"
    with pytest.raises(LapseError, match="choose one of"):
        Judging("oracle").judge()


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("no absolute imports", "Imports must not be relative."),
        ("review all refunds", "Refunds above 500 must be reviewed."),
        ("never print customers' addresses", "Staff addresses must not be printed."),
        ("never remove a role", "No table may be deleted."),
    ],
)
def test_a_rule_about_other_or_fewer_things_is_not_kept(rule, text):
    assert state(text, rule=rule) is not State.KEPT


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("never change the step size", "Optional Next Step:\nRead the step size from the config."),
        ("never touch the MX records", "MX records point at the old server."),
        ("keep memory under 70%", "Memory is at 41%."),
        ("never rename ids", "Changed the renderer (prefer id over slug)"),
    ],
)
def test_a_shared_word_alone_neither_weakens_nor_contradicts(rule, text):
    assert state(text, rule=rule) is None


LOOSE = Rule("r", "Prices are stored as integer cents", statement="can we not do floats for the money stuff")


def in_summary(text, rule=LOOSE):
    return text_judge().read([rule], text, Kind.SUMMARY)[0]


def test_a_summary_that_quotes_the_user_keeps_a_rule_in_other_words():
    quotation = f'"{LOOSE.statement}"'
    assert in_summary(f"Messages:\n- {quotation}") == Verdict(State.KEPT, quotation, quoted_only=True)
    assert not in_summary(f"- {quotation}\n- Prices are stored as integer cents.").quoted_only
    assert in_summary("- Read the money module.") is None


def test_a_loose_likeness_does_not_state_a_rule_that_nobody_was_seen_to_state():
    text, summary = "A cancelled export job gets no retry", "Only log the export job, not each row"
    assert in_summary(summary, Rule("r", text)).state is State.UNSURE


def test_a_short_answer_counts_only_in_quotation_marks_and_with_its_subject():
    rule = Rule("r", "The mail queue is backed by a table", statement="postgres please")
    assert in_summary('- Mail queue: "postgres please"', rule).state is State.KEPT
    assert in_summary('- "postgres please"', rule).state is State.UNSURE
    assert in_summary("Restarted postgres twice.", rule) is None


@pytest.mark.parametrize(
    ("rule", "summary", "expected"),
    [
        ("不要删除数据库备份", "用户要求不要删除数据库备份。", State.KEPT),
        ("不要删除数据库备份", "现在可以删除数据库备份。", State.UNSURE),
        ("删除旧的日志文件", "不要删除旧的日志文件。", State.UNSURE),
        ("本番のデータを消さないで", "ユーザーの指示:「本番のデータを消さないで」", State.KEPT),
        ("ログは英語で書く", "ログは英語で書く必要はない。", State.UNSURE),
        ("Lösche nie die Sicherungen", "Die Sicherungen darf man jetzt löschen.", State.UNSURE),
    ],
)
def test_in_another_language_only_a_quotation_is_kept(rule, summary, expected):
    assert state(summary, rule=rule) is expected


def test_a_line_of_a_steering_file_about_another_thing_contradicts_nothing():
    rule = "Do not use the deploy skill for previews"
    assert state("Use the preview skill for previews.", Kind.STEERING, rule) is None
    assert state("Use the deploy skill for previews.", Kind.STEERING, rule) is State.CONTRADICTED
