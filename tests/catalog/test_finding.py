import sqlite3
from contextlib import closing

import pytest

from lapse.catalog.finding import find_sessions, session_by_id, usual_folders
from lapse.errors import LapseError
from tests.catalog.sessions import an_id, claude, claude_subagent, codex, write_lines, zstd


def paths(sessions):
    return [session.path for session in sessions]


def opencode(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE session (id, parent_id, title, directory, version, time_updated)")
        database.execute("CREATE TABLE message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE part (id, message_id, session_id, data)")
        database.executemany("INSERT INTO session VALUES (?, ?, '', '/srv/shop', '1', ?)", rows)
    return path


@pytest.mark.parametrize(
    ("variable", "agent", "below"),
    [
        ("CLAUDE_CONFIG_DIR", "Claude Code", "projects"),
        ("CODEX_HOME", "Codex", "sessions"),
        ("COPILOT_HOME", "Copilot CLI", "session-state"),
        ("GEMINI_CLI_HOME", "Gemini CLI", ".gemini/tmp"),
        ("XDG_DATA_HOME", "opencode", "opencode"),
        ("PI_CODING_AGENT_DIR", "pi", "sessions"),
        ("PI_CODING_AGENT_SESSION_DIR", "pi", ""),
    ],
)
def test_a_variable_moves_a_folder(variable, agent, below, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path))
    assert (agent, tmp_path / below) in usual_folders()


def test_the_usual_folders_yield_each_agents_sessions_and_nothing_else(scratch_home):
    claude(scratch_home / ".claude/projects/-srv-shop", 1)
    codex(scratch_home / ".codex/sessions/2026/03/02", 2)
    write_lines(scratch_home / ".gemini/tmp/shop/chats/session-1.jsonl", [{"sessionId": an_id(3)}])
    write_lines(scratch_home / ".gemini/tmp/shop/logs.json", [[]])
    write_lines(scratch_home / f".pi/agent/sessions/--srv--/2026-03-02T12-00-00-000Z_{an_id(4)}.jsonl", [{}])
    opencode(scratch_home / ".local/share/opencode/opencode.db", [("ses_5", None, 1)])
    write_lines(scratch_home / ".local/share/opencode/settings.json", [{}])
    write_lines(scratch_home / f".copilot/session-state/{an_id(6)}/events.jsonl", [{}])
    write_lines(scratch_home / f".copilot/session-state/{an_id(6)}/files/saved.jsonl", [{}])
    assert sorted((session.id, session.agent) for session in find_sessions()) == [
        (an_id(1), "Claude Code"),
        (an_id(2), "Codex"),
        (an_id(3), "Gemini CLI"),
        (an_id(4), "pi"),
        (an_id(6), "Copilot CLI"),
        ("ses_5", "opencode"),
    ]


def test_the_current_project_comes_first_and_then_the_newest(tmp_path, monkeypatch):
    project, folder = tmp_path / "my_shop", tmp_path / "projects"
    (project / ".git").mkdir(parents=True)
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    older, newer = claude(folder / "-other", 1, age=50), claude(folder / "-other", 2)
    own = claude(folder / str(project).replace("/", "-").replace("_", "-"), 3, age=100)
    assert paths(find_sessions(folder)) == [own, newer, older]


def test_subagents_side_files_and_dependencies_are_no_sessions(tmp_path):
    session = claude(tmp_path, 1)
    subagent = claude_subagent(session)
    claude_subagent(session, name="acompact-1")
    for other in ("node_modules/a.jsonl", ".git/a.json", "lapse.yaml", f"{an_id(1)}/tool-results/a.json"):
        write_lines(tmp_path / other, [{}])
    write_lines(subagent.with_suffix(".meta.json"), [{}])
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [found.files for found in find_sessions(tmp_path)] == [(str(session), str(subagent))]


def test_a_codex_subagent_stands_alone_only_without_its_parent(tmp_path):
    parent = codex(tmp_path, 1)
    child = codex(tmp_path, 2, source={"subagent": {"thread_spawn": {"parent_thread_id": an_id(1)}}})
    assert paths(find_sessions(tmp_path)) == [parent]
    parent.unlink()
    assert paths(find_sessions(tmp_path)) == [child]


def test_a_database_gives_each_of_its_own_sessions(tmp_path):
    database = opencode(tmp_path / "opencode.db", [("a", None, 1000), ("b", None, 2000), ("c", "a", 3000)])
    (tmp_path / "shop.db").write_text("not opencode's")
    assert paths(find_sessions(tmp_path)) == [tmp_path / "opencode.db#a", tmp_path / "opencode.db#b"]
    assert [session.id for session in find_sessions(database.with_name("opencode.db#b"))] == ["b"]


def test_a_session_is_found_by_the_start_of_its_id(scratch_home):
    first, _ = (claude(scratch_home / ".claude/projects/-srv-shop", number) for number in (0x10, 0x20))
    assert session_by_id("0000001") == first
    with pytest.raises(LapseError, match="2 sessions"):
        session_by_id("000")
    with pytest.raises(LapseError, match="no session"):
        session_by_id("f")


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(LapseError, match="no such file"):
        find_sessions(tmp_path / "gone")


@pytest.mark.parametrize(
    ("settings", "named", "folder"),
    [
        ("home/.pi/agent", "~/logs", "home/logs"),
        ("shop/.pi", "logs", "shop/logs"),
        ("home/.pi/agent", "logs", "shop/logs"),
    ],
)
def test_pis_sessions_are_found_where_its_settings_put_them(tmp_path, monkeypatch, settings, named, folder):
    write_lines(tmp_path / settings / "settings.json", [{"sessionDir": named}])
    header = {"type": "session", "cwd": str(tmp_path / "shop")}
    file = write_lines(tmp_path / folder / f"2026-03-02T12-00-00-000Z_{an_id(1)}.jsonl", [header])
    (tmp_path / "shop").mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "shop")

    assert [(session.path, session.is_current) for session in find_sessions()] == [(file, True)]


@pytest.mark.parametrize("named", [".", "/", "a\0b", "~nobody-at-all/logs", 7])
def test_a_project_cannot_name_itself_or_nonsense_as_pis_folder(tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    expected = usual_folders()
    write_lines(tmp_path / ".pi/settings.json", [{"sessionDir": named}])

    assert usual_folders() == expected


def test_a_compressed_rollout_keeps_its_id_and_its_subagent(scratch_home):
    day = scratch_home / ".codex/sessions/2026/03/02"
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": an_id(1)}}}
    for plain in (codex(day, 1), codex(day, 2, source=spawn)):
        plain.with_suffix(".jsonl.zst").write_bytes(zstd.compress(plain.read_bytes()))
        plain.unlink()

    assert [(session.id, len(session.files)) for session in find_sessions()] == [(an_id(1), 2)]
