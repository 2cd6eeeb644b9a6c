import gzip
import shutil

import pytest

from lapse.errors import LapseError
from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.transcript.proof.writers.opencode import add_session, create_database, message, save_export, tool


def exchange(prompt):
    return [message("user", prompt), message("assistant", "Done.")]


def texts(context):
    return [entry.text for entry in context]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def compacted(**outcome):
    return [
        message("user", "Old."),
        message("assistant", "Kept.", id="kept"),
        message("user", {"type": "compaction", "tail_start_id": "kept"}, id="ask", summary={"diffs": []}),
        message("assistant", "Gist.", parentID="ask", summary=True, **outcome),
        message("user", {"type": "text", "text": "Go on.", "synthetic": True}),
        message("assistant", "Done."),
    ]


def test_the_summary_is_sent_before_the_tail(tmp_path):
    thread = load(save_export(compacted(finish="stop"), tmp_path)).main
    context = thread.turn(2).context

    assert texts(context)[1:] == ["Gist.", "Kept.", "Go on."]
    assert [entry.kind for entry in context] == [Kind.INJECTED, Kind.SUMMARY, Kind.REPLY, Kind.INJECTED]
    assert [(c.turn, c.trigger) for c in thread.compactions] == [(2, "manual")]


def test_a_summary_that_failed_loses_nothing(tmp_path):
    thread = load(save_export(compacted(error={"name": "APIError"}), tmp_path)).main

    assert texts(thread.turn(2).context)[:2] == ["Old.", "Kept."]
    assert not thread.compactions


def test_a_result_is_cleared_only_for_requests_after_its_stamp(tmp_path):
    listed = [
        message("assistant", tool("a", output="Long.", time={"compacted": 25}), time={"created": 10}),
        *(message("assistant", "Hm.", time={"created": now}) for now in (20, 30)),
    ]
    turns = load(save_export(listed, tmp_path)).main.turns

    assert [[entry.cleared for entry in t.context if entry.kind is Kind.RESULT] for t in turns] == [
        [],
        [False],
        [True],
    ]


def test_results_say_whether_they_failed_or_were_refused(tmp_path):
    refusal = "The user rejected this call with the following feedback: not there"
    calls = [
        tool("a", output="ok"),
        tool("b", output="not allowed", metadata={"exit": 1}),
        tool("c", status="error", error=refusal),
        tool("d", status="running"),
    ]
    results = load(save_export([message("assistant", *calls)], tmp_path)).main.turn(1).entries[4:]

    assert [(r.failed, r.refused, r.said) for r in results] == [
        (False, False, ""), (True, False, ""), (True, True, "not there"), (True, False, ""),
    ]  # fmt: skip


def test_an_aborted_reply_is_sent_again_and_a_failed_one_is_not(tmp_path):
    listed = [
        message("assistant", "Half", error={"name": "MessageAbortedError"}),
        message("assistant", "Broken", error={"name": "APIError"}),
        message("assistant", error={"name": "APIError"}),
    ]
    thread = load(save_export(listed, tmp_path)).main

    assert [turn.stop for turn in thread.turns] == ["aborted", "error"]
    assert texts(thread.final_context) == ["Half"]


@pytest.fixture
def database(tmp_path):
    spawning = message("assistant", tool("call_7", metadata={"sessionId": "child"}))
    with create_database(tmp_path / "opencode.db", journal="WAL") as connection:
        add_session(connection, "old", exchange("Earlier."), updated=1)
        add_session(connection, "new", [*exchange("Later."), spawning], updated=2)
        add_session(connection, "child", exchange("Look."), parent="new", updated=3)
    return tmp_path / "opencode.db"


def test_the_newest_top_level_session_is_read_with_its_children(database):
    before = contents(database.parent)
    transcript = load(database)

    assert (transcript.session_id, transcript.project, transcript.main.title) == ("new", "/project", "Work")
    assert (transcript.thread("child").parent, transcript.thread("child").spawned_by) == ("main", "call_7")
    assert transcript.main.turn(1).entries[0].record()["parts"] == [{"type": "text", "text": "Done."}]
    assert contents(database.parent) == before


def test_a_session_can_be_named_also_in_a_gzipped_database(database):
    database.write_bytes(gzip.compress(database.read_bytes()))

    assert texts(load(database.with_name("opencode.db#old")).main.final_context) == ["Earlier.", "Done."]
    with pytest.raises(LapseError, match="no session 'other'"):
        load(database.with_name("opencode.db#other"))


@pytest.mark.parametrize("suffixes", [("", "-wal", "-shm"), ("", "-wal")])
def test_what_is_still_in_the_write_ahead_log_is_read_and_nothing_is_touched(tmp_path, suffixes):
    (folder := tmp_path / "copy").mkdir()
    with create_database(tmp_path / "live.db", journal="WAL") as connection:
        add_session(connection, "live", exchange("Fresh."))
        for suffix in suffixes:
            shutil.copy(tmp_path / f"live.db{suffix}", folder)
    before = contents(folder)

    assert texts(load(folder / "live.db").main.final_context) == ["Fresh.", "Done."]
    assert contents(folder) == before


def test_another_program_s_database_is_refused(tmp_path):
    with create_database(tmp_path / "other.db") as connection:
        connection.execute("DROP TABLE part")

    with pytest.raises(LapseError, match="not opencode's"):
        load(tmp_path / "other.db")
