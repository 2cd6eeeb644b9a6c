import json

import pytest

from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.transcript.proof.writers import save_lines

HEADER = {"sessionId": "s", "projectHash": "h"}
OPENING = """<session_context>
- **Workspace Directories:**
  - /srv/shop
--- Context from: /srv/shop/GEMINI.md ---
Use cents.
--- End of Context from: /srv/shop/GEMINI.md ---
</session_context>"""
SNAPSHOT = "<state_snapshot>Gist</state_snapshot>"


def user(name, *texts):
    return {"id": name, "type": "user", "content": [{"text": text} for text in texts]}


def answer(name, tokens=900, **more):
    return {"id": name, "type": "gemini", "content": "Done.", "tokens": {"input": tokens}, **more}


def copy(name):
    return {"id": name, "type": "gemini", "content": [{"text": "Done."}]}


@pytest.fixture
def journal(tmp_path):
    return lambda *lines: load(save_lines([HEADER, user("start", OPENING), *lines], tmp_path / "s.jsonl"))


@pytest.fixture
def document(tmp_path):
    def read(*messages):
        (tmp_path / "s.json").write_text(json.dumps(HEADER | {"messages": messages}, indent=2))
        return load(tmp_path / "s.json")

    return read


def prompts(turn):
    return [entry for entry in turn.context if entry.kind is Kind.PROMPT]


def losses(transcript):
    return [(compaction.turn, compaction.kind) for compaction in transcript.main.compactions]


def test_the_session_context_holds_the_project_and_the_steering_file(journal):
    found = journal(answer("a"), {"$set": {"summary": "Refunds"}})
    context = found.main.turns[0].context
    assert (found.project, found.session_id, found.main.title) == ("/srv/shop", "s", "Refunds")
    assert [entry.name for entry in context if entry.kind is Kind.STEERING] == ["/srv/shop/GEMINI.md"]
    assert "".join(entry.text for entry in context) == OPENING


def test_a_kept_tail_is_the_original_and_no_restatement(journal):
    compaction = [user("s", SNAPSHOT), user("u2", "Ask"), copy("a2"), {"$patch": {"removeIds": ["u", "a"]}}]
    found = journal(user("u", "Ask"), answer("a"), *compaction, answer("b"))
    first, second = found.main.turns
    assert (prompts(second), losses(found)) == (prompts(first), [(2, "summary")])


def test_a_summary_replaces_the_history_even_if_the_removal_is_lost(journal):
    found = journal(user("u", "Ask"), answer("a"), user("s", SNAPSHOT), copy("c"), answer("b"))
    assert (prompts(found.main.turns[1]), losses(found), len(found.damage)) == ([], [(2, "summary")], 1)


def test_a_resume_loses_the_prompt_that_was_folded_into_the_session_context(journal):
    fold = {"$patch": {"updates": [user("start", OPENING, "Ask")], "removeIds": ["u"]}}
    resume = {"$patch": {"updates": [user("start", OPENING)]}}
    found = journal(user("u", "Ask"), answer("a"), fold, answer("b"), resume, answer("c"))
    assert [len(prompts(turn)) for turn in found.main.turns] == [1, 1, 0]
    assert losses(found) == [(3, "truncated")]


@pytest.mark.parametrize(
    ("status", "output", "flags"),
    [
        ("success", "Fine", (False, False)),
        ("success", "No\nExit Code: 2", (True, False)),
        ("cancelled", "", (True, True)),
    ],
)
def test_a_result_counts_once_and_says_how_its_call_ended(journal, status, output, flags):
    call = {"id": "c", "name": "run_shell_command"}
    parts = [{"functionResponse": call | {"response": {"output": output}}}]
    ended = answer("a", toolCalls=[call | {"status": status, "result": parts}])
    found = journal(answer("a"), ended, {"id": "r", "type": "user", "content": parts})
    _, made, result = found.main.turns[0].entries
    assert (made.result, result.failed, result.refused) == (result, *flags)


def test_a_cancelled_reply_is_marked(journal):
    found = journal(answer("a"), {"id": "n", "type": "info", "content": "Request cancelled."})
    assert found.main.turns[0].stop == "aborted"


@pytest.mark.parametrize(
    ("notices", "kind"), [([{"id": "n", "type": "info", "content": ""}], "summary"), ([], "unexplained")]
)
def test_a_document_does_not_show_what_a_compaction_left(document, notices, kind):
    found = document(user("u", "Ask"), answer("a"), *notices, user("v", "More"), answer("b", tokens=400))
    unknown, prompt = found.main.turns[1].context
    assert (unknown.opaque, prompt.text, losses(found)) == (True, "More", [(2, kind)])
