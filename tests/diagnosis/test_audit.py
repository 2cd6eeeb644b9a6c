import json

import pytest

from lapse.diagnosis.audit import audit, role_sequence
from lapse.transcript.entry import Entry
from lapse.transcript.loading import load
from tests.talk import NO_LOCK, Talk, use

INTERRUPT = "[Request interrupted by user]"
USED = "call_6"


def begun():
    """Four healthy lines, and two turns."""
    return Talk().exchange("List the modules.").exchange("Read the cart.")


def thinking(**signed):
    return {"type": "thinking", "thinking": "The cart comes first.", **signed}


def found(transcript):
    return [(finding.code, finding.line) for finding in audit(transcript)]


def load_records(folder, records):
    (folder / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return load(folder / "log.jsonl")


DAMAGED = [
    ("empty-message", 6, lambda t: t.user("Go.").reply("")),
    ("empty-message", 6, lambda t: t.user("Go.").reply(" \n")),
    ("empty-message", 5, lambda t: t.user("").reply("Yes?")),
    ("fragment", 6, lambda t: t.user("Go.").reply("I will start with the ca", stop=None)),
    ("role-order", 6, lambda t: t.user("Go.").exchange("And be quick.")),
    ("role-order", 8, lambda t: t.user("Go").reply(use("a", "Ls")).user("No").result("a", "").reply("So.")),
    ("duplicate-message", 6, lambda t: t.user("Go.").exchange("Go.")),
    ("duplicate-message", 7, lambda t: t.user("Go.").reply("Gone.", "Gone.")),
    ("orphan-result", 5, lambda t: t.result("nobody", "ok").reply("So.")),
    ("unanswered-call", 6, lambda t: t.user("Go.").reply(use("a", "Ls"))),
    ("duplicate-call-id", 8, lambda t: t.user("Go.").call("Ls").reply(use(USED, "Ls")).result(USED, "")),
    ("duplicate-call-id", 8, lambda t: t.user("Go.").call("Ls").result(USED, "ok")),
    ("unsigned-thinking", 6, lambda t: t.user("Go.").reply(thinking(), "Gone.")),
    ("lone-surrogate", 7, lambda t: t.user("Go.").call("Ls", result="cut \ud83d")),
    ("lone-surrogate", 6, lambda t: t.user("Go.").call("Ls", path="cut \ud83d")),
    ("failed-summary", 6, lambda t: t.compact("A summary follows.\n\nAPI Error: 529 Overloaded")),
    ("failed-summary", 6, lambda t: t.compact('{"error": {"message": "The key has expired"}}')),
    ("failed-summary", 6, lambda t: t.compact("<summary>\n\n</summary>")),
    ("broken-chain", 5, lambda t: t.user("Go.", parentUuid="gone").reply("Gone.")),
]  # fmt: skip

HEALTHY = {
    "an interrupt between prompts": lambda t: t.user("Go.").user(INTERRUPT),
    "a prompt that a hook stopped": lambda t: t.user("Go.").user("Operation stopped by hook: not now"),
    "an interrupted reply": lambda t: t.user("Go.").reply("I will st", stop=None).user(INTERRUPT),
    "a whole reply with no stop reason": lambda t: t.user("Go.").reply("It is done.", stop=None),
    "a slash command": lambda t: t.user("<command-name>/plan</command-name><command-args>on</command-args>"),
    "a prompt of two blocks": lambda t: t.exchange([{"type": "text", "text": text} for text in "ab"]),
    "whitespace beside a call": lambda t: t.user("Go.").reply("\n\n", use("a", "Ls")).result("a", "ok"),
    "results out of order": lambda t: t.reply(use("a", "Ls"), use("b", "Ls")).result("b", "").result("a", ""),
    "a reply that quotes a result": lambda t: t.user("Which?").call("Ls", result="a.py").reply("a.py"),
    "a thought said aloud": lambda t: t.reply(thinking(signature="s"), "The cart comes first."),
    "thinking that is billed apart": lambda t: t.reply(thinking(signature="s"), stop=None).reply("So."),
    "a reply that ends in a table": lambda t: t.user("Go.").reply("| cart | done |", stop=None),
    "a reply that ends in a list": lambda t: t.user("Go.").reply("I did:\n- the cart", stop=None),
    "a summary that tells of an error": lambda t: t.compact("The build is red.\nError: no module named cart"),
    "a call with no id": lambda t: t.user("Go.").reply(use("", "web_search")),
    "a redacted signature": lambda t: t.user("Go.").reply(thinking(signature="REDACTED"), "Gone."),
    "a whole emoji": lambda t: t.user("Go \U0001f680").call("Ls", path="\U0001f680 \\ud83d"),
    "a branch that nothing received": lambda t: t.user("").user("Go.", parentUuid="u4").reply("Gone."),
}  # fmt: skip


@pytest.mark.parametrize(("code", "line", "damage"), DAMAGED)
def test_damage_is_named_once_at_its_line(tmp_path, code, line, damage):
    assert found(damage(begun()).exchange("Next.").load(tmp_path)) == [(code, line)]


@pytest.mark.parametrize("habit", HEALTHY)
def test_what_healthy_agents_write_is_no_finding(tmp_path, habit):
    assert found(HEALTHY[habit](begun()).exchange("Next.").load(tmp_path)) == []


def test_a_log_without_stop_reasons_has_no_fragments(tmp_path):
    talk = Talk().user("One.").reply("the first", stop=None).user("Two.").reply("the second", stop=None)

    assert found(talk.load(tmp_path)) == []


@pytest.mark.parametrize("block", [use("a", "Ls"), "I will st"])
def test_an_answer_that_is_still_under_way_is_no_finding(tmp_path, block):
    assert found(begun().user("Go.").reply(block, stop=None).load(tmp_path)) == []


def test_a_finding_affects_the_turns_until_a_summary_removes_it(tmp_path):
    talk = begun().user("Go.").reply("").exchange("Hello?").exchange("Next.").compact("So far, so good.")
    [finding] = audit(talk.exchange("More.").load(tmp_path))

    assert list(finding.turns) == [4, 5]
    assert finding.entry.line == finding.line == 6


def test_a_summary_that_keeps_a_result_without_its_call_orphans_it(tmp_path):
    talk = begun().user("Go.").call("Ls").compact("So far.", preservedMessages={"uuids": ["u7"]})
    [finding] = audit(talk.exchange("More.").load(tmp_path))

    assert (finding.code, finding.line, list(finding.turns)) == ("orphan-result", 7, [4])


def test_prompts_that_a_compaction_kept_are_no_finding(tmp_path):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    kept = [said("user", "One."), said("user", "Two."), {"type": "compaction", "encrypted_content": "x"}]
    records = [
        {"type": "session_meta", "payload": {"id": "s"}},
        {"type": "compacted", "payload": {"message": "", "replacement_history": kept}},
        {"type": "response_item", "payload": said("user", "Three.")},
        {"type": "response_item", "payload": said("assistant", "Done.")},
    ]
    transcript = load_records(tmp_path, [{"timestamp": "2026-05-04T10:00:00Z"} | r for r in records])

    assert len(transcript.main.turn(1).context) == 4
    assert found(transcript) == []


@pytest.mark.parametrize(
    ("stop", "content", "expected"),
    [
        ("aborted", [], []),
        ("aborted", [{"type": "toolCall", "id": "a", "name": "ls"}], []),
        ("aborted", [{"type": "text", "text": "I will"}], [("fragment", 3)]),
        ("error", [], [("role-order", 4)]),
    ],
)
def test_a_stop_by_the_user_is_damage_only_if_it_leaves_half_a_reply(tmp_path, stop, content, expected):
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": content, "stopReason": stop},
        {"role": "user", "content": "No, the cart."},
    ]
    records = [{"type": "session", "cwd": "/srv"}, *({"type": "message", "message": m} for m in messages)]

    assert found(load_records(tmp_path, records)) == expected


def test_a_broken_chain_says_what_a_resume_would_lose(tmp_path):
    talk = begun().user("Go.", parentUuid="gone").reply("Gone.")
    [before] = audit(talk.load(tmp_path))
    [after] = audit(talk.compact("So far.").exchange("More.").load(tmp_path))

    assert "lose 4 entries" in before.message
    assert "2 of the user's messages" in before.message
    assert "lose nothing" in after.message


def test_the_audit_loads_no_released_text(tmp_path, monkeypatch):
    transcript = begun().user("Go.").call("Ls", result="cut \ud83d" * 100).reply("Gone.").load(tmp_path)
    for entry in transcript.main.final_context:
        if entry.size > 200:
            entry.release_text()
    monkeypatch.delattr(Entry, "_reloaded")

    assert found(transcript) == [("lone-surrogate", 7)]


def test_the_role_sequence_folds_repeats_and_counts_prompts(tmp_path):
    talk = Talk().user("Go.").call("Ls").call("Ls").call("Ls").reply("Gone.").user("One.").user("Two.")

    assert role_sequence(talk.load(tmp_path).main.final_context) == (
        "user → (assistant → tool)×3 → assistant → user×2"
    )


def test_tool_definitions_are_no_step_of_the_role_sequence(tmp_path):
    body = {
        "system": "Be brief.",
        "tools": [{"name": "bash"}],
        "messages": [{"role": "user", "content": "Go"}],
    }
    (tmp_path / "requests.jsonl").write_text(json.dumps({"body": body}))

    assert role_sequence(load(tmp_path / "requests.jsonl").main.context_at(1)) == "system → user"


def test_a_long_role_sequence_keeps_its_ends(tmp_path):
    talk = Talk()
    for number in range(40):
        talk.user(f"Step {number}.").call("Ls").call("Ls").reply("Gone.")
    sequence = role_sequence(talk.load(tmp_path).main.final_context)

    assert sequence.startswith("user → (assistant → tool)×2 → assistant → … → ")
    assert len(sequence) < 200


def stated():
    return Talk().exchange(f"{NO_LOCK.text}.").exchange("Read the cart.")


@pytest.mark.parametrize(
    ("talk", "cause"),
    [
        (stated().user("Why?").reply("Because the lo", stop=None).user("Fix it."), "malformed"),
        (stated().user("Fix it.").result("nobody", "ok"), "malformed"),
        (Talk().exchange(f"{NO_LOCK.text}. \ud83d").exchange("Read it.").user("Fix it."), "malformed"),
        (stated().user("Why?").reply("").exchange("Hello?").user("Fix it."), "ignored"),
        (stated().compact("We read the cart.").user("Fix it.").result("nobody", "ok"), "dropped"),
    ],
)
def test_a_kept_rule_is_malformed_only_if_damage_touches_it(tmp_path, talk, cause):
    diagnosis = talk.write("checkout/cart.py", "LOCK = threading.Lock()\n").diagnose(tmp_path, NO_LOCK)

    assert len(diagnosis.findings) == 1
    assert diagnosis.incident.cause == cause
