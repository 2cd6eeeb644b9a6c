import json

import pytest

from lapse.transcript.captions import call_body, entry_gist, entry_label
from lapse.transcript.tools import bare_output, call_entry

PROJECT = "/srv/shop"
TODOS = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
QUESTION = {"question": "Which tax?", "options": [{"label": "VAT", "description": "In the EU"}]}


@pytest.mark.parametrize(
    ("tool", "arguments", "gist"),
    [
        ("Glob", {"pattern": "*.py", "path": "/srv/shop/cart"}, "*.py in cart"),
        ("Grep", {"pattern": "Lock", "output_mode": "content"}, "Lock"),
        ("Skill", {"skill": "review", "args": "the cart"}, "review the cart"),
        (
            "Task",
            {"prompt": "Long.", "description": "Find races", "subagent_type": "Plan"},
            "Find races (Plan)",
        ),
        ("task", {"prompt": "Long.", "description": "Find races"}, "Find races"),
        ("TodoWrite", {"todos": TODOS}, "1 of 2 done, now: Fix"),
        ("update_plan", {"plan": [{"step": "Fix", "status": "pending"}]}, "0 of 1 done"),
        ("AskUserQuestion", {"questions": [QUESTION]}, "Which tax?"),
        ("ExitPlanMode", {"plan": "# Mend the cart\n\nFirst…"}, "Mend the cart"),
        ("exec", "await tools.write_stdin({session_id: 7, chars: ''})", "write_stdin waits for output"),
        ("Bash", {"command": "cd /srv/shop && make"}, "make"),
        ("Bash", {"command": "cd /srv/other && make"}, "cd /srv/other && make"),
        (
            "mcp__desk__file",
            {"team": "Shop", "tags": ["a", "b"], "title": "Tax"},
            "Tax · team: Shop · tags: a, b",
        ),
        ("mcp__desk__show", {"id": "T-1"}, "T-1"),
        ("TodoWrite", {"todos": "not a list"}, "not a list"),
        ("unknown", "free text", "free text"),
    ],
)
def test_a_call_reads_as_what_it_does(tool, arguments, gist):
    assert entry_gist(call_entry(tool, "1", arguments), PROJECT) == gist


@pytest.mark.parametrize(
    ("tool", "arguments", "body"),
    [
        ("TodoWrite", {"todos": TODOS}, "[x] Read\n[>] Fix"),
        ("AskUserQuestion", {"questions": [QUESTION]}, "Which tax?\n  - VAT: In the EU"),
        ("Read", {"file_path": "/srv/shop/cart.py", "limit": 5}, "file_path: cart.py\nlimit: 5"),
        (
            "file",
            {"body": "a\nb", "rows": [{"x": 1, "y": True}]},
            "body: a\n  b\nrows:\n  - x: 1\n    y: true",
        ),
        ("unknown", "free\ntext", "free\ntext"),
    ],
)
def test_a_whole_call_shows_no_json(tool, arguments, body):
    assert call_body(call_entry(tool, "1", arguments), PROJECT) == body


def test_an_mcp_tool_is_named_before_its_server():
    assert entry_label(call_entry("mcp__desk__file_ticket", "1", {})) == "tool call file_ticket (desk)"


@pytest.mark.parametrize(
    ("output", "content"),
    [
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nok\n", "ok\n"),
        ("Chunk ID: a1\nOutput:\nTotal output lines: 90\n\nok", "ok"),
        ("Chunk ID: a1\nOutput:\nWarning: truncated output (9)\nTotal output lines: 90\n\nok", "ok"),
        ("Exit code: 2\nWall time: 0 seconds\nOutput:\nno\n", "no\nExit code: 2"),
        ("Chunk ID: a1\nProcess running with session ID 7\nOutput:\n", "Process running with session ID 7"),
        ("Script completed\nOutput:\n\n" + json.dumps({"chunk_id": "a1", "output": "a\nb"}), "a\nb"),
        (json.dumps({"chunk_id": "a1", "session_id": 7, "output": ""}), "Process running with session ID 7"),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), "no\nExit code: 1"),
        ("<untrusted_context>\nOutput: a\nb\nProcess Group PGID: 9\n</untrusted_context>", "a\nb"),
        ("<path>/a.py</path>\n<type>file</type>\n<content>\n1: a\n</content>", "1: a\n"),
        ("ok\n<shellId: 3 completed with exit code 0>", "ok\n"),
        ("<tool_use_error>No such file</tool_use_error>", "No such file"),
    ],
)
def test_output_loses_its_wrapper_and_keeps_bad_news(output, content):
    assert bare_output(output) == content


@pytest.mark.parametrize("output", ["Input:\n1\nOutput:\n2", '{"output": "dist"}', "Output: dist"])
def test_a_programs_own_words_are_no_wrapper(output):
    assert bare_output(output) == output
