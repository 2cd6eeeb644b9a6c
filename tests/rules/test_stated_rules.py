import pytest

from lapse.rules.suggest.finding import suggestions_in
from lapse.rules.typed import TypedMessage, typed_in
from lapse.transcript.entry import Entry, Kind


def rules_in(text):
    message = TypedMessage(typed_in(text), text, Entry(Kind.PROMPT, text), 1)
    return [suggestion.rule.text for suggestion in suggestions_in([message])]


@pytest.mark.parametrize(
    "rule",
    [
        "Never rewrite a published tag.",
        "Let's not grow the public surface.",
        "could you please stop renaming my variables?",
        "Always quote shell variables",
        "Leave the lockfile alone.",
        "use httpx, not requests",
        "we don't need a cache for this",
        "If the build is red, don't merge it.",
        "port 8443 belongs to the proxy, don't bind to it",
        "Schreibe niemals in die Datenbank.",
        "不要修改配置文件。",
    ],
)
def test_a_rule_is_suggested_as_a_whole_sentence(rule):
    assert rules_in(f"The import fails. {rule}") == [rule]


@pytest.mark.parametrize(
    "message",
    [
        "commit and push",
        "fix all the failing tests",
        "don't know what changed",
        "the export never finishes",
        "Why do we always retry twice?",
        "can you check the logs?",
    ],
)
def test_other_talk_is_no_rule(message):
    assert rules_in(message) == []


@pytest.mark.parametrize(
    "message",
    [
        'the banner reads "Do not unplug"',
        "> Never merge on a red build\nis that still true?",
        "```\nNever call this twice\n```",
        "Error: bad request. Each\n block must have an id",
        "the installer prints:\n\nDo not close this window.\nAlways keep a backup.",
        "I got this feedback:\n\nDo not use a map here. Always prefer a slice.",
        "2026-01-04 10:02 worker must restart",
        "# Plan\n## Step 1\nNever cache the reply.\n## Step 2\n" + "It is a step. " * 90,
    ],
)
def test_what_was_pasted_is_no_rule(message):
    assert rules_in(message) == []


def test_a_long_document_can_still_list_the_users_rules():
    text = "# Task\n" + "It is a step. " * 90 + "\n## Constraints\n- Never cache the reply."
    assert rules_in(text) == ["Never cache the reply."]


def test_an_item_under_a_ban_takes_the_ban_along():
    found = typed_in("Please never:\n- squash\n- rebase\nThanks")
    assert [s.text for s in found[1:]] == ["Please never: squash", "Please never: rebase", "Thanks"]


def test_sentences_end_neither_in_names_nor_in_quotations():
    text = '- Edit app.py, e.g. the header. It says "Stop. Now" twice!\n\n2. Done'
    expected = ["Edit app.py, e.g. the header.", 'It says "Stop. Now" twice!', "Done"]
    assert [sentence.text for sentence in typed_in(text)] == expected


def test_a_wrapped_sentence_is_one():
    first = "Every migration in this repository needs a matching rollback script, and a test"
    assert [s.text for s in typed_in(f"{first}\nthat runs both.")] == [f"{first} that runs both."]
