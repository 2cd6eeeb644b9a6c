import pytest

from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.transcript.proof.writers import save_lines


def message(role, content="", **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


ASK, ANSWER = message("user", "Ask"), message("assistant", "Answer")


@pytest.fixture
def read(tmp_path):
    """Records get the ids `e1`, `e2` and so on, and each follows the last unless it names a parent."""

    def read(*records, version=3):
        linked = [{"id": f"e{n}", "parentId": f"e{n - 1}"} | record for n, record in enumerate(records, 1)]
        header = {"type": "session", "version": version, "id": "e0", "cwd": "/srv/shop"}
        return load(save_lines([header, *linked], tmp_path / "session.jsonl"))

    return read


def last_context(transcript):
    return [entry.text for entry in transcript.main.turns[-1].context]


def test_the_session_has_a_project_an_id_and_a_title(read):
    found = read({"type": "session_info", "name": "Refunds"}, ASK, ANSWER)
    assert (found.project, found.session_id, found.main.title) == ("/srv/shop", "e0", "Refunds")


@pytest.mark.parametrize(
    ("stop", "version", "resent"), [("error", 1, False), ("aborted", 1, True), ("aborted", 3, False)]
)
def test_a_cut_off_reply_is_a_turn_and_an_empty_one_is_not(read, stop, version, resent):
    empty, half = message("assistant", [], stopReason=stop), message("assistant", "Half", stopReason=stop)
    found = read(ASK, empty, half, ANSWER, version=version)
    assert [turn.stop for turn in found.main.turns] == [stop, ""]
    assert ("Half" in last_context(found)) == resent


def test_a_system_message_patches_single_sections(read):
    steering = '<project_instructions path="/srv/shop/AGENTS.md">Use cents.</project_instructions>'
    first = message("system", sections={"intro": "Old", "docs": "Docs", "project_context": steering})
    found = read(first, ASK, ANSWER, message("system", sections={"intro": "New", "docs": None}), ANSWER)
    intro, rules = found.main.turns[-1].context.preamble
    assert (intro.text, rules.kind, rules.name) == ("New", Kind.STEERING, "/srv/shop/AGENTS.md")


def test_a_command_of_the_user_is_sent_unless_it_is_excluded(read):
    sent = message("bashExecution", command="ls", output="a.py")
    found = read(sent, message("bashExecution", command="env", excludeFromContext=True), ANSWER)
    assert last_context(found) == ["Ran `ls`\n```\na.py\n```"]


def test_a_prompt_straight_after_a_result_opens_no_exchange(read):
    found = read(ASK, ANSWER, message("toolResult", "Out"), message("user", "Also this"), ANSWER)
    assert [entry.text for entry in found.main.final_context if entry.opens_exchange] == ["Ask"]


def test_an_edit_holds_only_on_its_own_branch(read):
    hide = {"type": "context_edit", "targetId": "e1", "replacement": None}
    found = read(ASK, ANSWER, hide, ANSWER, ANSWER | {"parentId": "e2"})
    assert [len(turn.context) for turn in found.main.turns] == [1, 1, 2]
    assert [(c.turn, c.kind) for c in found.main.compactions] == [(2, "truncated"), (3, "rewind")]


def test_a_cycle_of_parents_is_damage(read):
    found = read(ASK | {"parentId": "e2"}, ANSWER)
    assert ([fault.code for fault in found.damage], last_context(found)) == (["broken-chain"], ["Ask"])


def test_a_compaction_whose_tail_is_missing_keeps_nothing(read):
    found = read(ASK, ANSWER, {"type": "compaction", "summary": "Gist", "firstKeptEntryId": "gone"}, ANSWER)
    assert last_context(found) == ["<summary>\nGist\n</summary>"]
    assert [(fault.code, fault.line) for fault in found.damage] == [("broken-chain", 4)]


def test_tool_definitions_are_told_from_the_system_prompt(read):
    found = read(
        message("system", sections={"tools": "Use them."}, toolsAdded=[{"name": "bash"}]), ASK, ANSWER
    )
    assert [entry.defines_tools for entry in found.main.turn(1).context.preamble] == [False, True]
