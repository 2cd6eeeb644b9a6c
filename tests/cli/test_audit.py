import json

import pytest

from tests.talk import Talk, use


@pytest.fixture
def session(tmp_path):
    """Line 2 is text, 3 and 4 are calls, 5 and 6 their results, and 9 is an empty reply."""
    talk = Talk().user("Go.").reply("Looking.", use("toolu_a", "Ls"), use("toolu_b", "Ls"))
    talk.result("toolu_a", "one").result("toolu_b", "two").reply("Two files.")
    return talk.user("Fix them.").reply("").exchange("Hello?").save(tmp_path)


def test_audit_lists_findings_with_their_turns(lapse, session):
    result = lapse("audit", session, "--json")
    [finding] = json.loads(result.stdout)["findings"]

    assert result.exit_code == 1
    assert (finding["code"], finding["line"], finding["turns"]) == (
        "empty-message",
        9,
        {"first": 4, "last": 4},
    )
    assert finding["remedy"] in lapse("audit", session).stdout


def test_a_turn_shows_its_roles_and_only_its_own_findings(lapse, session):
    result = lapse("audit", session, "--turn", 2)

    assert (result.exit_code, result.stdout) == (
        0,
        "No damage was found.\n\nTurn 2: user → assistant → tool\n",
    )


@pytest.mark.parametrize(
    ("error", "turn", "line", "approximate"),
    [
        ("messages.5.content.0: text content blocks must be non-empty", None, 9, False),
        ("messages.6: text content blocks must be non-empty", None, 9, True),
        ("messages.1.content.2: bad input", 3, 4, True),
        ("messages.1: `tool_use` ids were found without `tool_result` blocks: toolu_b.", None, 4, False),
        ("Invalid 'messages[3].content': too long", 3, 6, True),
        ("Invalid 'input[6].content': too long", 3, 7, True),
        ("GenerateContentRequest.contents[2].parts[1]: bad response", 3, 6, True),
    ],
)
def test_a_providers_error_points_at_its_line(lapse, session, error, turn, line, approximate):
    at = ("--turn", turn) if turn else ()
    located = json.loads(lapse("audit", session, "--error", error, *at, "--json").stdout)["error"]

    assert (located["line"], "approximate" in located["message"]) == (line, approximate)


@pytest.mark.parametrize(
    ("error", "complaint"), [("Overloaded", "names no call"), ("messages.40: bad", "there is no messages.40")]
)
def test_an_error_that_fits_nothing_is_bad_input(lapse, session, error, complaint):
    result = lapse("audit", session, "--error", error)

    assert result.exit_code == 2
    assert complaint in result.stderr


def test_the_request_that_was_refused_is_audited_and_gives_exact_positions(lapse, tmp_path):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Go."}]
    stray = {"role": "tool", "tool_call_id": "call_9", "content": "ok"}
    again = [*asked, {"role": "assistant", "content": "Gone."}, {"role": "user", "content": "More."}, stray]
    log = [{"body": {"messages": asked}, "status": 200}, {"body": {"messages": again}, "status": 400}]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))
    result = json.loads(lapse("audit", "log.jsonl", "--error", "messages[3]: too long", "--json").stdout)

    assert [(f["code"], f["line"], f["turns"]) for f in result["findings"]] == [("orphan-result", 2, None)]
    assert result["error"]["message"] == (
        "messages[3] is the prompt at line 2, in which the audit finds no damage."
    )


@pytest.mark.parametrize(("about", "line"), [({}, 3), ({"provenance": {"type": "model"}}, 2)])
def test_newer_codex_counts_its_base_prompt_among_the_items(lapse, tmp_path, about, line):
    lines = [{"type": "session_meta", "payload": {"base_instructions": {"text": "Be brief.", **about}}}]
    for role in ("user", "assistant"):
        lines.append(
            {"type": "response_item", "payload": {"type": "message", "role": role, "content": "Hi."}}
        )
    (tmp_path / "rollout.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    result = lapse("audit", "rollout.jsonl", "--error", "Invalid 'input[1].content'", "--json")

    assert json.loads(result.stdout)["error"]["line"] == line
