"""Rows that an agent wrote out of order."""

import json

import pytest

from lapse.diagnosis.audit import audit
from lapse.diagnosis.following import Follower
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.repair import repair
from lapse.transcript.loading import load
from tests.talk import Talk, texts, use

WHOLE = ["Count the pears.", '{"command":"wc pears"}', "41 pears", "There are 41.", "And plums?"]


def counting():
    talk = Talk().user("Count the pears.").call("Bash", "41 pears", command="wc pears")
    return talk.reply("There are 41.").exchange("And plums?")


def moved(talk, row, to):
    """Rows count from 1, as their uuids do."""
    talk.rows.insert(to - 1, talk.rows.pop(row - 1))
    return talk


def padding(megabytes):
    return [{"type": "file-history-snapshot", "snapshot": "x" * 50_000}] * (20 * megabytes)


def found(transcript):
    return [(finding.code, finding.line) for finding in audit(transcript)]


def losses(transcript):
    return [(each.turn, each.kind) for each in transcript.main.compactions]


def test_a_result_written_before_its_call_keeps_its_line_and_its_turn(tmp_path):
    transcript = moved(counting(), 3, to=2).load(tmp_path)

    assert [(entry.line, entry.turn) for entry in transcript.main.turn(2).context] == [(1, 0), (3, 1), (2, 1)]
    assert found(transcript) == []


@pytest.mark.parametrize("missing_parents", [0, 6])
def test_a_parent_is_found_however_far_on_it_stands(tmp_path, missing_parents):
    talk = moved(counting(), 3, to=2)
    talk.rows[2:2] = padding(3)
    talk.rows[0:0] = [
        {"type": "progress", "uuid": f"p{n}", "parentUuid": f"gone{n}"} for n in range(missing_parents)
    ]

    transcript = talk.load(tmp_path)

    assert texts(transcript.main.turn(3).context) == WHOLE
    assert transcript.main.turn(1).line == 63 + missing_parents
    assert found(transcript) == []


@pytest.mark.parametrize("indent", [None, 2])
def test_rows_in_one_array_are_put_in_order_too(tmp_path, indent):
    (path := tmp_path / "rows.json").write_text(json.dumps(counting().rows[::-1], indent=indent))

    assert texts(load(path).main.turn(3).context) == WHOLE
    assert found(load(path)) == []


def test_rows_that_are_each_others_parent_are_a_broken_chain(tmp_path):
    talk = Talk().exchange("One.").user("Two.", parentUuid="u4").reply("Done.")

    transcript = talk.user("Three.", parentUuid="u5").load(tmp_path)

    assert found(transcript) == [("broken-chain", 3), ("broken-chain", 5)]
    assert texts(transcript.main.turn(2).context) == ["One.", "Done.", "Two."]


def test_the_boundary_of_a_fork_does_not_wait_for_the_copy_that_it_follows(tmp_path):
    talk = Talk().compact("So far", preservedMessages={"anchorUuid": "u2", "uuids": ["u3"]})
    talk.rows[0]["logicalParentUuid"] = "u3"

    (turn,) = talk.reply("Copied", tokens=0).exchange("New").load(tmp_path).main.turns

    assert texts(turn.context) == ["So far", "Copied", "New"]


def parallel_with_a_late_result():
    talk = Talk().user("Weigh both.").reply(use("a", "Read"), use("b", "Read"))
    talk.result("a", "3 kg", parentUuid="u2").result("b", "4 kg", parentUuid="u3")
    return moved(talk.reply("7 kg."), 4, to=6)


@pytest.mark.parametrize("talk", [moved(counting(), 3, to=2), parallel_with_a_late_result()])
def test_a_followed_file_ends_as_it_reads_whole_wherever_its_writes_stopped(tmp_path, talk):
    whole = talk.load(tmp_path)
    text, path = talk.text(), tmp_path / "growing.jsonl"
    path.write_text(text[: text.index("\n") + 1])
    following = Follower(OpenOptions(path), OpenOptions(path).start_loading())

    for start in range(text.index("\n") + 1, len(text), 70):
        with path.open("a") as file:
            file.write(text[start : start + 70])
        transcript = following.catch_up()

    assert found(transcript) == []
    assert [texts(turn.context) for turn in transcript.main.turns] == [
        texts(turn.context) for turn in whole.main.turns
    ]


def test_a_parent_that_never_comes_does_not_make_a_followed_file_load_again(tmp_path):
    talk = Talk().exchange("One.").user("Two.", parentUuid="gone").reply("Done.")
    path = talk.save(tmp_path)
    loading = OpenOptions(path).start_loading()
    following = Follower(OpenOptions(path), loading)
    following.catch_up()

    talk.exchange("Three.").save(tmp_path)

    assert len(following.catch_up().main.turns) == 3
    assert following.loading is loading


def test_a_repair_relinks_a_child_that_stands_before_the_parent_it_drops(tmp_path):
    talk = Talk().user("One.").reply("Done.", "").exchange("Two.")

    done = repair(moved(talk, 4, to=3).load(tmp_path))

    assert [(change.code, change.line) for change in done.changes] == [("relink", 3), ("empty-message", 4)]
    assert texts(done.copy.transcript.main.turn(2).context) == ["One.", "Done.", "Two."]
    assert done.left == ()


def after_a_late_row(tmp_path, tokens, **row):
    talk = (
        Talk().user("Start.").reply("Started.", tokens=9000).user("y" * 20_000).reply("Read.", tokens=15_000)
    )
    return talk.row(parentUuid="u2", **row).user("Go on.").reply("Going.", tokens=tokens).load(tmp_path)


@pytest.mark.parametrize(
    "row",
    [{"type": "progress"}, {"type": "system", "subtype": "api_error", "timestamp": "2026-05-04T10:00:02Z"}],
)
def test_a_late_row_loses_history_only_if_the_tokens_fall_and_is_no_rewind(tmp_path, row):
    live, resumed = after_a_late_row(tmp_path, 15_020, **row), after_a_late_row(tmp_path, 9020, **row)

    assert (len(live.main.turn(3).context), losses(live), found(live)) == (5, [], [])
    assert texts(resumed.main.turn(3).context) == ["Start.", "Started.", "Go on."]
    assert losses(resumed) == [(3, "truncated")]


@pytest.mark.parametrize(
    "row",
    [
        {"type": "progress", "data": {"hookEvent": "SessionStart"}},
        {"type": "system", "subtype": "informational"},
    ],
)
def test_a_rewind_can_start_with_a_row_that_adds_nothing(tmp_path, row):
    assert losses(after_a_late_row(tmp_path, 9020, **row)) == [(3, "rewind")]
