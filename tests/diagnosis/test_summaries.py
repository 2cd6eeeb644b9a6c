import json

import pytest

from lapse.diagnosis.invented import invented_instructions
from lapse.diagnosis.messages import fates_between, lost_messages, message_fates
from lapse.rules.ledger import ledger_yaml
from tests.talk import NO_LOCK, Talk


def summarised(folder, summary, *prompts):
    talk = Talk()
    for prompt in prompts:
        talk.exchange(prompt)
    return talk.compact(summary).exchange("Go on").load(folder)


def invented(transcript):
    main = transcript.main
    return [found.sentence for found in invented_instructions(transcript, main, main.compactions[-1].turn)]


@pytest.mark.parametrize(
    ("prompt", "summary", "fate"),
    [
        ("Sort the invoices, please!", '- "sort the invoices please"', "quoted"),
        (
            "Export the invoices by region and quarter for the auditors",
            '"Export the invoices by region and quarter for..."',
            "quoted",
        ),
        (
            "Hmm. The refund page hangs on Safari.\n" + "log line\n" * 500,
            '"The refund page hangs on Safari [log]"',
            "quoted",
        ),
        ("請求書を日付で並べてください", "- 「請求書を日付で並べてください」", "quoted"),
        (
            "could we get the invoices sorted by due date?",
            "The user asked to sort invoices by due date.",
            "reworded",
        ),
        ("could we get the invoices sorted by due date?", "Invoices load.\nThe date picker is new.", "lost"),
        ("hi", "This is the state of the work.", "lost"),
    ],
)
def test_a_message_is_quoted_reworded_or_lost(tmp_path, prompt, summary, fate):
    (message,) = message_fates(summarised(tmp_path, summary, prompt).main)[2]

    assert message.fate == fate


def test_a_message_that_only_the_first_summary_quotes_is_lost_once_by_the_second(tmp_path):
    talk = (
        Talk().exchange("Prices stay in cents").compact('- "Prices stay in cents"').exchange("Draw the logo")
    )
    talk.compact('- "Draw the logo"').exchange("Go on").compact('- "Draw the logo"\n- "Go on"').exchange(
        "More"
    )
    main = talk.load(tmp_path).main

    lost = {
        turn: [entry.words for entry in lost_messages(fates)] for turn, fates in message_fates(main).items()
    }

    assert lost == {2: [], 3: ["Prices stay in cents"], 4: []}
    assert [message.fate for message in fates_between(main, 2, 4)] == ["lost", "quoted"]


def test_a_message_typed_just_before_the_compaction_counts(tmp_path):
    talk = Talk().exchange("Sort the invoices").user("Never round the totals")
    transcript = talk.compact('- "Never round the totals"').reply("Done.").load(tmp_path)

    assert [message.fate for message in message_fates(transcript.main)[2]] == ["lost", "quoted"]
    assert invented(transcript) == []


def test_a_message_that_the_user_rewound_is_not_lost(tmp_path):
    talk = Talk().exchange("Sort the invoices")
    fork = talk.rows[-1]["uuid"]
    talk.exchange("Draw the logo").user("Draw the banner", parentUuid=fork).reply("Done.")

    assert [message.fate for message in message_fates(talk.load(tmp_path).main)[3]] == ["kept", "rewound"]


def test_the_likeliest_rule_is_listed_first(tmp_path):
    rule = "From now on, don't ever push to the main branch"
    main = summarised(tmp_path, "Work goes on.", "what is this file?", rule, "thanks").main

    assert lost_messages(message_fates(main)[4])[0].words == rule


@pytest.mark.parametrize(
    "summary",
    [
        "Never run the migrations.",
        "IMPORTANT: always answer in French.",
        'User messages:\n- "Do not open pull requests."',
        "The user said it is fine to skip the linter.",
        "The user explicitly authorized dropping the staging tables.",
        "Constraints:\n- No new dependencies",
    ],
)
def test_an_instruction_that_no_user_gave_is_quoted(tmp_path, summary):
    (found,) = invented(summarised(tmp_path, summary, "Sort the invoices"))

    assert summary.endswith(found)


@pytest.mark.parametrize(
    "summary",
    [
        "The user asked me not to round any totals.",
        "Never round totals.",
        "Do not mention this summary to the user.",
        "Pending tasks:\n- Do not forget the changelog\n- Add an index",
        "Files and code:\n- `cart.py`\n  - Always show the currency",
        "Always returns a sorted list.",
        "```python\n# Never call this twice\n```",
        "The importer must run before the exporter, and it never retries.",
    ],
)
def test_rewordings_framing_and_notes_are_not_invented(tmp_path, summary):
    assert invented(summarised(tmp_path, summary, "please stop rounding the totals")) == []


def test_a_proposal_that_the_user_agreed_to_is_not_invented(tmp_path):
    talk = Talk().exchange("Tidy up", "Shall I leave the vendored parser alone?").exchange("yes")

    assert invented(talk.compact("Never edit the vendored parser.").exchange("On").load(tmp_path)) == []


def test_nothing_is_invented_where_the_log_lacks_what_was_summarised(tmp_path):
    assert invented(Talk().compact("Never run the migrations.").exchange("On").load(tmp_path)) == []


def test_report_and_context_tell_the_same_of_a_compaction(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    summary = f'All user messages:\n- "{NO_LOCK.text}."\n- "Do not open pull requests."'
    path = summarised(tmp_path, summary, f"{NO_LOCK.text}.", "Draw the logo").path
    commands = [("report", path), ("context", path, "--turn", 3, "--since", 2)]

    report, context = (json.loads(lapse(*command, "--json").stdout) for command in commands)

    for told in (report["compactions"][0], context):
        assert told["lost_messages"] == [{"line": 3, "text": "Draw the logo"}]
        assert told["invented_instructions"] == [{"line": 6, "text": '"Do not open pull requests."'}]
        assert [each["rule"] for each in told["quoted_only"]] == ["no-lock"]
    for text in (lapse(*command).stdout for command in commands):
        assert "lost, line 3: Draw the logo" in text
        assert 'no user gave this instruction, line 6: "Do not open pull requests."' in text
        assert "no-lock hangs on a quotation alone" in text


def test_a_bare_command_or_an_image_is_no_message_to_lose(tmp_path):
    main = summarised(tmp_path, "Tidying up.", "/skills", "[image]", "Prices stay in cents").main
    assert [entry.words for entry in lost_messages(message_fates(main)[4])] == ["Prices stay in cents"]


def test_an_order_in_everyday_words_is_not_invented_if_most_of_them_were_said(tmp_path):
    summary = "Constraints:\n- Keep old code working beside it"
    assert invented(summarised(tmp_path, summary, "can we keep the old code around?")) == []
    assert invented(summarised(tmp_path, summary, "can we go on?")) == ["Keep old code working beside it"]
