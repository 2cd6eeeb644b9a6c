import pytest

from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.transcript.proof.writers.atif import boundary, save, trajectory

TASK = {"source": "user", "message": "Fix it."}
DONE = {"source": "agent", "message": "Done."}
HANDED_OVER = [step | {"is_copied_context": True} for step in (TASK, DONE, TASK | {"message": "Gist."})]


def spawning(**reference):
    result = {"source_call_id": "call_1", "content": "Found.", "subagent_trajectory_ref": [reference]}
    return DONE | {"tool_calls": [{"tool_call_id": "call_1"}], "observation": {"results": [result]}}


def test_a_renamed_continuation_keeps_the_original_entries(tmp_path):
    save(trajectory([*HANDED_OVER, DONE]), tmp_path / "run.cont-1.json")
    first = trajectory([TASK, DONE, boundary()], continued_trajectory_ref="trajectory.cont-1.json")
    thread = load(save(first, tmp_path / "run.json")).main
    task, _, summary = thread.turn(2).context

    assert list(thread.turn(1).context) == [task]
    assert (summary.kind, summary.text) == (Kind.SUMMARY, "Gist.")
    assert [(c.turn, c.kind) for c in thread.compactions] == [(2, "summary")]


def test_a_continuation_opened_alone_has_no_turns_for_its_copies(tmp_path):
    alone = trajectory([*HANDED_OVER, DONE], agent={"extra": {"continuation_index": 1}})
    (turn,) = load(save(alone, tmp_path / "run.cont-1.json")).main.turns

    assert [entry.kind for entry in turn.context] == [Kind.PROMPT, Kind.REPLY, Kind.SUMMARY]


def test_a_boundary_without_content_leaves_an_opaque_summary(tmp_path):
    thread = load(save(trajectory([TASK, DONE, boundary(), DONE]), tmp_path / "run.json")).main

    assert [(entry.kind, entry.opaque) for entry in thread.turn(2).context] == [(Kind.SUMMARY, True)]


def test_output_without_a_call_counts_as_a_tool_result(tmp_path):
    acted = DONE | {"observation": {"results": [{"content": "$ ls"}]}}
    transcript = load(save(trajectory([TASK, acted, DONE]), tmp_path / "run.json"))

    assert transcript.main.turn(2).estimates.tool_results > 0


def test_embedded_and_referenced_subagents_are_threads(tmp_path):
    save(trajectory([TASK, DONE], session_id="outer"), tmp_path / "helper.json")
    inner = trajectory([TASK, spawning(trajectory_path="helper.json")], trajectory_id="inner")
    path = save(
        trajectory([TASK, spawning(trajectory_id="inner")], subagent_trajectories=[inner]),
        tmp_path / "run.json",
    )
    _, *subagents = load(path).threads

    assert [(t.id, t.parent, t.spawned_by) for t in subagents] == [
        ("inner", "main", "call_1"),
        ("outer", "inner", "call_1"),
    ]
    assert subagents[0].turn(1).entries[0].record() == inner["steps"][1]
    assert '"step_id": 2' in path.read_text().splitlines()[subagents[0].turn(1).line]


@pytest.mark.parametrize(
    "reference", ["../outside.json", "{root}/outside.json", "link.json", "run.json", "a\0b"]
)
def test_a_reference_leads_neither_out_of_the_folder_nor_in_a_circle(tmp_path, reference):
    (folder := tmp_path / "trial").mkdir()
    (folder / "link.json").symlink_to(save(trajectory([TASK, DONE]), tmp_path / "outside.json"))
    reference = reference.format(root=tmp_path)
    document = trajectory([TASK, spawning(trajectory_path=reference)], continued_trajectory_ref=reference)
    transcript = load(save(document, folder / "run.json"))

    assert [len(thread.turns) for thread in transcript.threads] == [1]
    assert [damage.code for damage in transcript.damage] == ["unreadable-file"]
