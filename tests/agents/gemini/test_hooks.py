"""Gemini CLI's payloads, answers and trust, with no CLI."""

import json

import pytest

from lapse.agents.gemini.hooks import HOOKS
from lapse.transcript.loading import load
from tests.agents.gemini.test_reader import HEADER, OPENING, SNAPSHOT, answer, copy, user
from tests.agents.guarding import LEDGER, RULE, answer_to
from tests.agents.offline import save

RULES = "<hook_context>RULES</hook_context>"
COMPACTION = [user("s", SNAPSHOT), copy("c")]
FULL = answer("full", tokens=600_000)


@pytest.fixture
def project(tmp_path):
    save(tmp_path / "my project/lapse.yaml", f"{LEDGER}  - text: Never use <table> für das Layout\n")
    return tmp_path / "my project"


def result(name, output):
    response = {"id": name, "name": "run_shell_command", "response": {"output": output}}
    return {"id": name, "type": "user", "content": [{"functionResponse": response}]}


def journal(project, *lines):
    """Writes a log as the CLI does, with what the guard restores in place of RULES."""
    rules = answer_to("gemini", project, {"hook_event_name": "BeforeAgent"})["hookSpecificOutput"]
    escaped = rules["additionalContext"].replace("<", "&lt;").replace(">", "&gt;").replace("\n", "\\n")
    lines = [HEADER, user("start", OPENING), *lines]
    text = "".join(f"{json.dumps(line, separators=(',', ':'))}\n" for line in lines)
    save(project.parent / "s.jsonl", text.replace("RULES", escaped))
    return str(project.parent / "s.jsonl")


def calling(tool, **arguments):
    return {"hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": arguments}


def test_a_denial_is_in_its_own_protocol_and_a_harmless_call_gets_no_answer(project):
    denial = answer_to("gemini", project, calling("run_shell_command", command="touch a", dir_path="frozen"))
    assert (sorted(denial), denial["decision"]) == (["decision", "reason"], "deny")
    assert answer_to("gemini", project, calling("write_file", file_path="free", content="")) == {}


@pytest.mark.parametrize(
    ("lines", "with_prompt", "with_result"),
    [
        ([], True, True),
        ([user("u", "Go", RULES), answer("a")], False, False),
        ([user("u", "Go", RULES), *COMPACTION], True, True),
        ([user("u", "Go", RULES), *COMPACTION, user("u2", "Go", RULES)], False, False),
        ([user("u", "Go", RULES), {"$rewindTo": "u"}], True, True),
        ([user("u", "Go", RULES), FULL], True, False),
        ([user("u", "Go", RULES), user("v", "More"), FULL], True, True),
        ([result("r", RULES), answer("a")], False, False),
        ([result("r", RULES), {"$patch": {"updates": [result("r", "Cut short")]}}], True, True),
    ],
)
def test_the_rules_are_added_only_if_the_next_request_would_lack_them(
    project, lines, with_prompt, with_result
):
    log = {"transcript_path": journal(project, *lines)}
    answers = [
        answer_to("gemini", project, log | {"hook_event_name": e}) for e in ("BeforeAgent", "AfterTool")
    ]
    assert [RULE in str(each) for each in answers] == [with_prompt, with_result]


def test_an_approval_outlives_a_compaction_when_only_the_end_of_the_log_is_read(project):
    before = [user("u", "Look", RULES), answer("a"), result("r", "x" * 300_000), user("v", "Run git tag.")]
    after = [*COMPACTION, user("v2", "Run git tag."), {"$patch": {"removeIds": ["u", "a", "r", "v"]}}]
    call = calling("run_shell_command", command="git tag v1")
    log = journal(project, *before, answer("b"), *after, answer("d"))
    assert answer_to("gemini", project, call | {"transcript_path": log}) == {}


@pytest.mark.parametrize("carrier", [user("u", "Go", RULES), result("r", f"Fine\n\n{RULES}")])
def test_restored_rules_are_kept_by_the_guard(project, lapse, carrier):
    log = journal(project, user("first", "Hello"), answer("a"), carrier, answer("b"))
    rules = json.loads(lapse("report", log, "--ledger", project / "lapse.yaml", "--json").stdout)["rules"]
    assert {(rule["timeline"][-1]["state"], rule["history"][-1]["carrier"]) for rule in rules} == {
        ("kept", "guard")
    }


def test_a_command_that_failed_is_still_read_so_with_the_rules_after_it(project):
    journal(project, user("u", "Go"), answer("a"), result("r", f"No\nExit Code: 2\n\n{RULES}"), answer("b"))
    *_, last = load(project.parent / "s.jsonl").main.turns[-1].context
    assert last.failed


def test_a_subagents_rules_go_in_its_prompt_and_are_not_read_as_part_of_it(project):
    output = answer_to("gemini", project, calling("invoke_agent", agent_name="generalist", prompt="Look"))
    arguments = output["hookSpecificOutput"]["tool_input"]
    assert (list(output), arguments["agent_name"]) == (["hookSpecificOutput"], "generalist")
    journal(project, user("u", arguments["prompt"]), answer("a"))
    *_, prompt, rules = load(project.parent / "s.jsonl").main.turns[0].context
    assert (prompt.words, rules.is_human, rules.is_from_guard) == ("Look", False, True)


@pytest.mark.parametrize(
    ("folders", "settings", "is_trusted"),
    [
        ({}, {}, False),
        ({}, {"security": {"folderTrust": {"enabled": False}}}, True),
        ({"": "TRUST_FOLDER"}, {}, True),
        ({"other": "TRUST_FOLDER"}, {}, False),
        ({"other": "TRUST_PARENT"}, {}, True),
        ({"": "TRUST_FOLDER", "my project": "DO_NOT_TRUST"}, {}, False),
        ({"": "TRUST_FOLDER"}, {"hooksConfig": {"enabled": False}}, False),
        ({"": "TRUST_FOLDER"}, {"hooksConfig": {"disabled": ["lapse-guard"]}}, False),
    ],
)
def test_trust_is_read_from_its_files(project, scratch_home, folders, settings, is_trusted):
    levels = {str(project.parent / name): level for name, level in folders.items()}
    save(scratch_home / ".gemini/trustedFolders.json", levels)
    save(scratch_home / ".gemini/settings.json", settings)
    assert HOOKS.trust(HOOKS.file(project), project).is_trusted == is_trusted
