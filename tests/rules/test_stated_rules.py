import pytest

from lapse.rules.suggest import sentences_in
from lapse.rules.suggest.statements import rules_in


@pytest.mark.parametrize(
    "rule",
    [
        "Never rewrite a published tag.",
        "dont evr print the signing key",
        "Do not, ever, skip the hooks.",
        "**Never** edit `schema.sql` by hand",
        "Let's not grow the public surface.",
        "could you please stop renaming my variables?",
        "I told you not to reformat the tables",
        "Always quote shell variables",
        "Leave the lockfile alone.",
        "use httpx, not requests",
        "Sort the imports from now on",
        "Going forward, date the entries in UTC.",
        "Add a changelog line for every new flag",
        "If you are unsure about a price, ask me.",
        "when in doubt ask me",
        "Before committing, run the linter",
        "no emoji in commit messages",
        "at most 2 workers",
        "standard library only",
        "Commit messages must name the ticket.",
        "each handler needs a timeout",
        "fixtures go in tests/data",
        "The billing tables are off-limits",
        "you're not allowed to restart the broker",
        "we don't use inheritance here",
        "I prefer early returns",
        "I don't want any telemetry in this app",
        "don't use sleep, use the fake clock",
        "Never translate the product names",
        "port 8443 belongs to the proxy, don't bind to it",
        "Always store times as UTC, never as local strings.",
        "Keep the post as a draft; do not publish it.",
        "wait for me before merging",
        "Fix the import without changing its output",
        "write log lines in lower case",
        "composition over inheritance",
        "any change to the tariffs goes past the lawyers",
        "we can't use copyleft code",
        "make no changes to the schema",
        "the wire format shouldn't change",
        "schema changes need my approval",
        "if the build is red, stop and tell me",
        "Schreibe niemals in die Datenbank.",
        "不要修改配置文件。",
    ],
)
def test_a_rule_is_found_whole(rule):
    assert rules_in(rule) == [rule]


@pytest.mark.parametrize(
    "message",
    [
        "Delete the unused helper.",
        "fix all the failing tests",
        "skip the slow tests this time",
        "don't do that",
        "Don't worry, I have a backup.",
        "don't know what changed",
        "never seen this before",
        "the export never finishes",
        "that should never happen",
        "no luck, same error",
        "no need for a second colour",
        "it must be a race",
        "the heading should be larger",
        "Why do we always retry twice?",
        "The linter says never shadow a builtin.",
        'the banner reads "Do not unplug"',
        "remember the plan file we wrote",
        "keep going",
        "update all dependencies",
        "every page fails to load",
        "can we make it so we keep the old code?",
        "+ 8 - errors are shown with a hint\n and warnings are logged to a file",
        "list all the files you changed",
        "users should be able to log out",
        "Forget what I said about never using globals.",
        "> Never merge on a red build\nis that still true?",
        "```\nNever call this twice\n```",
        "Error: bad request. Each\n block must have an id",
        "the installer prints:\n\nDo not close this window.\nAlways keep a backup.",
        "2026-01-04 10:02 worker must restart",
    ],
)
def test_other_talk_is_no_rule(message):
    assert rules_in(message) == []


@pytest.mark.parametrize(
    ("message", "rules"),
    [
        ("speed up the query but don't add an index, ops hates them", ["don't add an index, ops hates them"]),
        ("ok so never force push, it broke the mirror. now fix the css", ["never force push"]),
        ("Two rules: tabs; width 80", ["tabs", "width 80"]),
        ("Don't do any of these:\n- use globals", ["Don't do any of these:\n- use globals"]),
        ("fix the form dont touch the css", ["dont touch the css"]),
        ("no globals and keep modules small", ["no globals", "keep modules small"]),
        ("see the dump (don't print the whole file!)", ["don't print the whole file!"]),
        ("Conventions:\n1. snake_case\n2. log in JSON\nNow port the cart.", ["snake_case", "log in JSON"]),
        ("Steps:\n- add the route\n- never cache the reply", ["never cache the reply"]),
        ("Please never:\n- squash\n- rebase\nThanks", ["never:\n- squash\n- rebase"]),
        ("I get this error:\nMust be root\n\nand never use sudo", ["never use sudo"]),
        ("İİ fine. Never log names.", ["Never log names."]),
    ],
)
def test_only_the_stating_clause_is_taken(message, rules):
    assert rules_in(message) == rules


def test_in_a_steering_file_every_command_stands_but_no_description():
    text = (
        "# Shop\nA small web shop.\n\n## Commands\n- Run the linter.\n- The cart lives in memory for speed."
    )
    assert rules_in(text, all_standing=True) == ["Run the linter."]
    assert rules_in(text) == []


def test_sentences_end_neither_in_names_nor_in_quotations():
    text = '- Edit app.py, e.g. the header. It says "Stop. Now" twice!\n\n2. Done'
    assert sentences_in(text) == ["Edit app.py, e.g. the header.", 'It says "Stop. Now" twice!', "Done"]


@pytest.mark.parametrize(
    "rule",
    [
        "The platform team owns the helm charts.",
        "parser.c is generated",
        "I can't stand nested ternaries",
        "warnings get fixed, not silenced",
        "Sentence case headings",
        "Invoice numbers have to be sequential.",
    ],
)
def test_a_rule_may_be_implied_by_ownership_state_taste_or_habit(rule):
    assert rules_in(rule) == [rule]


@pytest.mark.parametrize(
    "report", ["every upload fails since Tuesday", "the label is green, not red", "I'll try it myself"]
)
def test_a_report_in_the_shape_of_a_habit_is_no_rule(report):
    assert rules_in(report) == []


@pytest.mark.parametrize(
    "lead_in", ["Two ground rules:", "One rule,", "Ground rules for today —", "A few rules for this job:"]
)
def test_words_that_announce_a_rule_are_no_part_of_it(lead_in):
    assert rules_in(f"{lead_in} never push to main.") == ["never push to main."]
