import shlex
from datetime import datetime
from pathlib import Path

import platformdirs
import pytest

from lapse.catalog.finding import find_sessions
from lapse.catalog.scanning import cached, scan
from lapse.catalog.searching import edited
from lapse.catalog.summary import RuleTally, Summary, parents, resume_command
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.transcript.loading import load
from tests.catalog.sessions import (
    LEDGER,
    NOON,
    RULE,
    an_id,
    claude,
    claude_rows,
    claude_subagent,
    codex,
    write_lines,
    writes,
)
from tests.talk import Talk


def scanned(folder, ledger=None):
    return {summary.path: summary for summary in scan(find_sessions(folder), OpenOptions(ledger=ledger))}


def cache_files():
    return list(platformdirs.user_cache_path("lapse").glob("summaries/*"))


def test_a_summary_tells_what_happened(tmp_path):
    calls = [
        writes("pay/a.py", "Lock()"),
        ("Read", {"file_path": "b.py"}),
        ("Bash", {"command": "echo > c.md"}),
    ]
    session = claude(tmp_path, 1, RULE, calls)
    (tmp_path / "lapse.yaml").write_text(LEDGER)
    summary = scanned(tmp_path)[session]
    assert (summary.title, summary.project, summary.model, summary.turns) == (
        RULE,
        "/srv/shop",
        "scripted",
        4,
    )
    assert summary.rules == (RuleTally("no-lock", lost=0, broken=1),)
    assert summary.answer.startswith("no-lock broken at turn 1")
    assert summary.resume == f"cd /srv/shop && claude --resume {an_id(1)}"
    assert [edited(summary, glob) for glob in ("pay/", "*.md", "/srv/shop/**", "b.py")] == [
        [1],
        [3],
        [1, 3],
        [],
    ]
    assert summary.turns_on(datetime.fromisoformat(NOON).astimezone().date()) == [1, 2, 3, 4]
    assert cached(find_sessions(tmp_path), OpenOptions()) == {session: summary}


def test_a_subagents_edit_counts_for_the_turn_that_started_it(tmp_path):
    session = claude(
        tmp_path, 1, "Go.", [writes("a.py"), ("Task", {"prompt": "Help.", "description": "Aid"})]
    )
    claude_subagent(session, "Help.", [writes("b.py")])
    summary = scanned(tmp_path)[session]
    assert [(subagent.title, subagent.turns) for subagent in summary.subagents] == [("Aid", 2)]
    assert edited(summary, "b.py") == [2]


@pytest.mark.parametrize(
    "change",
    [
        lambda session, _: session.write_text(session.read_text().replace("Tidy", "Wrap")),
        lambda session, _: claude_subagent(session),
        lambda session, _: session.with_suffix(".lapse.yaml").write_text(LEDGER),
        lambda _, project: (project / "lapse.yaml").write_text(LEDGER),
    ],
    ids=["its text", "a new subagent", "its own ledger", "the project's ledger"],
)
def test_the_cache_notices(change, tmp_path):
    (project := tmp_path / "project").mkdir()
    session = claude(tmp_path / "logs", 1, project=project)
    before = scanned(tmp_path)
    change(session, project)
    assert cached(find_sessions(tmp_path), OpenOptions()) == {}
    assert scanned(tmp_path) != before


def test_a_named_ledger_has_its_own_summaries(tmp_path):
    session, ledger = claude(tmp_path, 1), tmp_path / "rules.yaml"
    ledger.write_text(LEDGER)
    assert not scanned(tmp_path)[session].rules
    assert scanned(tmp_path, ledger)[session].rules
    ledger.write_text("rules: [")
    with pytest.raises(LapseError, match=r"rules\.yaml"):
        scanned(tmp_path, ledger)


def test_a_faulty_ledger_of_its_own_leaves_a_session_readable(tmp_path):
    session = claude(tmp_path, 1)
    (tmp_path / "lapse.yaml").write_text("rules: [")
    summary = scanned(tmp_path)[session]
    assert summary.turns == 1
    assert summary.ledger_fault
    assert "lapse.yaml" in summary.answer


def test_the_cache_is_private_and_survives_corruption(tmp_path):
    claude(tmp_path, 1)
    before = scanned(tmp_path)
    (file,) = cache_files()
    assert file.stat().st_mode & 0o077 == file.parent.stat().st_mode & 0o077 == 0
    file.write_bytes(file.read_bytes().replace(b"Tidy", b"Tide"))
    assert scanned(tmp_path) == before


def test_a_scan_needs_no_cache(tmp_path, monkeypatch):
    session = claude(tmp_path, 1)
    monkeypatch.setenv("HOME", str(session))
    assert scanned(tmp_path)[session].turns == 1


def test_the_summary_of_a_deleted_session_is_forgotten(tmp_path):
    gone, _ = claude(tmp_path / "a", 1, "A secret."), claude(tmp_path / "a", 2)
    scanned(tmp_path / "a")
    gone.unlink()
    scanned(claude(tmp_path / "b", 3).parent)
    assert [b"A secret." in file.read_bytes() for file in cache_files()] == [False, False]


def test_a_bare_slash_command_is_a_title_only_for_want_of_another(tmp_path):
    worked = Talk().exchange("/model").exchange("/srv/shop is slow").save(tmp_path, "worked.jsonl")
    idle = Talk().exchange("/model").save(tmp_path, "idle.jsonl")

    titles = {path: summary.title for path, summary in scanned(tmp_path).items()}

    assert titles == {worked: "/srv/shop is slow", idle: "/model"}


def test_text_that_cannot_be_printed_or_encoded_is_made_safe(tmp_path):
    session = claude(tmp_path, 1, "\x1b[2J \ud800", [writes("\ud800.py")], project="/srv/\ud800\0")
    summary = scanned(tmp_path)[session]
    assert summary.title == "␛[2J <U+D800>"
    assert summary.resume == f"claude --resume {an_id(1)}"
    assert cached(find_sessions(tmp_path), OpenOptions()) == {session: summary}


def test_a_resume_command_gives_a_log_no_say_in_the_shell(tmp_path):
    def command(**about):
        return resume_command(load(write_lines(tmp_path / "a.jsonl", claude_rows(**about))))

    assert shlex.split(command(project="/a b/$(x)'; y"))[:3] == ["cd", "/a b/$(x)'; y", "&&"]
    assert command(session="--dangerously-skip-permissions") == ""


def test_forks_find_their_parents(tmp_path):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "edge", "parentUuid": None}
    summary, reply = claude_rows("So far: nothing.", session=an_id(1))
    copied = [boundary, summary | {"parentUuid": "edge", "isCompactSummary": True}, reply]
    original = write_lines(tmp_path / f"{an_id(1)}.jsonl", claude_rows(session=an_id(1)) + copied)
    fork = write_lines(tmp_path / f"{an_id(2)}.jsonl", [row | {"sessionId": an_id(2)} for row in copied])
    rollout, its_fork = codex(tmp_path, 3), codex(tmp_path, 4, forked_from_id=an_id(3))
    assert parents(scanned(tmp_path).values()) == {fork: original, its_fork: rollout}


def test_sessions_that_name_each_other_still_have_a_root():
    a, b = Summary(Path("a"), session_id="a", parent="b"), Summary(Path("b"), session_id="b", parent="a")
    assert parents([a, b]) == {a.path: b.path}
