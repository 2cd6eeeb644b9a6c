"""Each format's way to say that 100 tokens were sent, 60 of them from the cache, and 9 were written."""

import pytest

from lapse.diagnosis.cost.costs import Costs
from lapse.transcript.loading import load
from lapse.transcript.usage import Usage
from tests.catalog.sessions import write_lines

ANTHROPIC = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 9}
COMPLETIONS = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens": 9}
RESPONSES = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 9}
GOOGLE = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 60,
    "candidatesTokenCount": 5,
    "thoughtsTokenCount": 4,
}
CODEX = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 9, "reasoning_output_tokens": 4}
PI = {"input": 40, "cacheRead": 60, "output": 9}
GEMINI = {"input": 100, "cached": 60, "output": 5, "thoughts": 4}
OPENCODE = {"input": 40, "cache": {"read": 60}, "output": 5, "reasoning": 4}
COPILOT = {"inputTokens": 100, "cacheReadTokens": 60, "outputTokens": 9}

TEXT = {"type": "text", "text": "Done."}
PROMPT = {"role": "user", "content": "Go."}
REPLY = {"role": "assistant", "content": [TEXT]}


def request(usage, **more):
    return {"request": {"model": "m", "messages": [PROMPT]}, "usage": usage, **more}


LOGS = {
    "chat": [PROMPT, REPLY | {"usage": COMPLETIONS}],
    "messages": [request(ANTHROPIC)],
    "completions": [request(COMPLETIONS)],
    "responses": [request(RESPONSES)],
    "google": [request(GOOGLE)],
    "side request": [
        request({"input_tokens": 40, "output_tokens": 4}),
        request({"cache_read_input_tokens": 60, "output_tokens": 5}, kind="title"),
    ],
    "atif": [
        {
            "schema_version": "ATIF-v1.7",
            "steps": [
                {
                    "source": "agent",
                    "message": "Done.",
                    "metrics": {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 9},
                }
            ],
        }
    ],
    "claude stream": [
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "assistant", "message": REPLY | {"id": "m", "usage": ANTHROPIC | {"output_tokens": 1}}},
        {"type": "result", "usage": ANTHROPIC},
    ],
    "codex": [
        {"type": "response_item", "payload": {"type": "message", **REPLY}},
        {"type": "token_usage_record", "payload": {"usage": CODEX}},
        {"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": CODEX}}},
    ],
    "codex stream": [
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {"type": "turn.completed", "usage": CODEX},
    ],
    "pi": [{"type": "session", "id": "s", "cwd": "/"}, {"type": "message", "message": REPLY | {"usage": PI}}],
    "pi stream": [{"type": "message_end", "message": REPLY | {"usage": PI}}],
    "gemini": [
        {"sessionId": "s", "projectHash": "h"},
        {"id": "a", "type": "gemini", "content": "Done.", "tokens": None},
        {"id": "a", "type": "gemini", "content": "Done.", "tokens": GEMINI},
    ],
    "gemini stream": [
        {"type": "init", "session_id": "s", "model": "m"},
        {"type": "message", "role": "assistant", "content": "Done."},
        {
            "type": "result",
            "stats": {"input_tokens": 100, "cached": 60, "output_tokens": 5, "total_tokens": 109},
        },
    ],
    "opencode": [
        {
            "info": {"id": "ses_1"},
            "messages": [{"info": {"id": "m", "role": "assistant", "tokens": OPENCODE}, "parts": [TEXT]}],
        }
    ],
    "opencode stream": [
        {"type": "text", "sessionID": "s", "part": TEXT},
        {"type": "step_finish", "sessionID": "s", "part": {"type": "step-finish", "tokens": OPENCODE}},
    ],
    "copilot": [
        {
            "type": "session.start",
            "id": "1",
            "parentId": None,
            "data": {"sessionId": "s", "copilotVersion": "1"},
        },
        {"type": "session.usage_record", "data": {"usage": COPILOT}},
        {"type": "assistant.message", "data": {"content": "Done.", "outputTokens": 9}},
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_billed_tokens_are_read(name, tmp_path):
    transcript = load(write_lines(tmp_path / "log.jsonl", LOGS[name]))
    spend = Costs(transcript, transcript.main).session
    assert (spend.usage, spend.uncounted) == (Usage(uncached=40, cache_read=60, output=9), 0)


def test_the_size_of_a_context_alone_is_no_bill(tmp_path):
    reply = REPLY | {"model": "gpt-4o", "usage": {"prompt_tokens": 100}}
    transcript = load(write_lines(tmp_path / "export.jsonl", [PROMPT, reply]))
    assert Costs(transcript, transcript.main).session.cost is None
