import asyncio
import os
import shlex
import sys

import pytest

from lapse.diagnosis.marks import Mark, save_mark
from lapse.diagnosis.open_options import OpenOptions
from tests.app.driving import investigating
from tests.replay.incidents import prompted_by_a_note
from tests.talk import NO_LOCK, lock_incident


async def test_bisect_then_export_leads_from_the_incident_to_a_transcript(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("b")
        assert "This runs the simulated agent" in user.sees
        await user.press("enter")
        await user.waits_for("Simulated: the agent starts to break no-lock at turn 4")
        assert "◆" in user.sees
        await user.click("turn 4: violated", times=2)
        await user.waits_for("+LOCK = threading.Lock()")
        await user.press("escape", "e", "enter")

    (violation,) = OpenOptions(tmp_path / "talk-repro.jsonl").diagnose().violations
    assert violation.cause == "weakened"


async def test_replay_shows_both_verdicts(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("r", "enter")
        await user.waits_for("Simulated:")

        assert "in full, uncompacted: clean" in user.sees
        assert "+LOCK = threading.Lock()" in user.sees


async def test_minimize_writes_a_repro_and_shows_what_is_left_on_the_chart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("m", "enter")
        await user.waits_for("Simulated:")

        assert any(row.startswith(" simulated ") for row in user.rows)

    assert "Be careful with concurrency" in (tmp_path / "repro" / "history.jsonl").read_text()


async def test_escape_stops_the_search_and_ends_the_agent(tmp_path):
    pid_file = tmp_path / "pid"
    program = f"import os, time; open({str(pid_file)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    async with investigating(
        lock_incident().save(tmp_path), NO_LOCK, agent=shlex.join([sys.executable, "-c", program])
    ) as user:
        await user.press("b", "enter")
        while not (pid_file.exists() and pid_file.read_text()):
            await asyncio.sleep(0.02)
        await user.press("escape")
        await user.waits_for("stopped")

    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


async def test_a_missing_agent_command_is_named_before_anything_runs(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK, agent="no-such-agent") as user:
        await user.press("b", "enter")

        assert "Bisect no-lock at turn 5" in user.sees
        assert user.sees.count("no-such-agent") == 2


async def test_typing_replaces_the_agent_that_is_offered(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK, agent="other") as user:
        await user.press("b", *"simulated")

        assert "This runs the simulated agent" in user.sees


async def test_with_no_ledger_the_marked_incident_is_searched(tmp_path):
    path = prompted_by_a_note().save(tmp_path)
    save_mark(path, Mark(transcript=str(path), thread="main", turn=3, line=6))
    async with investigating(path, reads_mark=True) as user:
        await user.press("b")
        assert "Bisect the action at turn 3" in user.sees
        await user.press("enter")
        await user.waits_for("at turn 2")
