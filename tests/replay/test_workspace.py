import json
import os
from pathlib import Path

import pytest

from lapse.errors import LapseError
from lapse.redact import Redactor
from lapse.replay.incident import find_incident
from lapse.replay.workspace import Blueprint
from lapse.replay.workspace.paths import ProjectPaths
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.quoted_files import file_in_output, file_in_read, steering_files
from lapse.transcript.tools import call_entry
from tests.talk import NO_LOCK, PROJECT, Talk

LOCK = "threading.Lock()"
PIN = "\n<!-- lapse pin: no-global-lock -->\n- Never use a global lock\n<!-- end of pin -->\n"


@pytest.fixture
def repo(tmp_path):
    for name in ("app.py", "old.py", "same.py", ".git/HEAD"):
        (tmp_path / "repo" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "repo" / name).write_text("first\n")
    (tmp_path / "scratch").mkdir()
    return tmp_path / "repo"


def begin():
    return Talk().user(f"{NO_LOCK.text}.")


def edit(talk, path, old, new, **how):
    return talk.call("Edit", file_path=f"{PROJECT}/{path}", old_string=old, new_string=new, **how)


def breaks_the_rule(talk):
    return talk.write("checkout/lock.py", LOCK)


def blueprint_of(talk, folder, repo=None, **how):
    return Blueprint(find_incident(talk.diagnose(folder, NO_LOCK)), repo, **how)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def restored(talk, folder, files=None, **how):
    for name, text in (files or {}).items():
        (folder / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "project" / name).write_text(text)
    blueprint = blueprint_of(talk, folder, files and folder / "project", **how)
    return files_in(blueprint.create(folder / "workspace").path), blueprint.sentence


def copy_of(repo, scratch=None):
    blueprint = blueprint_of(breaks_the_rule(begin()), repo.parent, repo)
    return blueprint.create((scratch or repo.parent / "scratch") / "workspace")


def test_changes_are_seen_and_never_reach_the_repository(repo):
    workspace = copy_of(repo)
    (workspace.path / "app.py").write_text("first\nsecond\n")
    (workspace.path / "new.py").write_text("fresh\n")
    (workspace.path / "old.py").unlink()
    (workspace.path / "same.py").write_text("first\n")

    assert [(edit.path, edit.kind, edit.added_lines()) for edit in workspace.changes()] == [
        ("app.py", "modify", ["second"]),
        ("new.py", "write", ["fresh"]),
        ("old.py", "delete", []),
    ]
    assert {path.read_text() for path in repo.glob("*.py")} == {"first\n"}


def test_no_link_leads_back_to_the_users_files(repo):
    (repo / "alias.py").symlink_to(repo / "app.py")
    (repo / "outside").symlink_to(repo.parent)
    workspace = copy_of(repo)
    (workspace.path / "alias.py").write_text("changed\n")

    assert (repo / "app.py").read_text() == "first\n"
    assert [edit.path for edit in workspace.changes()] == ["app.py"]
    assert {path.name for path in workspace.path.iterdir()} == {"alias.py", "app.py", "old.py", "same.py"}


def test_caches_and_pipes_are_not_changes(repo):
    os.mkfifo(repo / "pipe")
    workspace = copy_of(repo)
    os.mkfifo(workspace.path / "another pipe")
    (workspace.path / "__pycache__").mkdir()
    (workspace.path / "__pycache__" / "app.pyc").write_bytes(b"\0")
    assert workspace.changes() == []


def test_a_repository_that_holds_the_scratch_folder_is_not_copied_into_itself(repo):
    (repo / "scratch").mkdir()
    assert set(files_in(copy_of(repo, repo / "scratch").path)) == {"app.py", "old.py", "same.py"}


@pytest.mark.parametrize(
    "on_disk", ["a\nz\n", "a\nb\nz\n", "a\nc\nz\n", f"a\nc\n{LOCK}\nz\n", f"A\nc\n{LOCK}\nz\n"]
)
def test_a_repository_of_any_age_is_taken_to_the_incident(tmp_path, on_disk):
    name = "checkout/cart.py"
    talk = edit(edit(begin(), name, "a\n", "a\nb\n"), name, "b\n", "c\n")
    edit(talk, name, "z", "refused", result="The user doesn't want to proceed", is_error=True)
    edit(edit(talk, name, "z", f"{LOCK}\nz"), name, "a\nc", "A\nc")
    files, sentence = restored(talk, tmp_path, {name: on_disk})
    assert files == {name: "a\nc\nz\n"}
    assert "1 restored exactly, 0 uncertain, 0 missing" in sentence


def test_files_that_were_later_made_moved_or_deleted_are_put_back(tmp_path):
    talk = begin().call("Read", result="1\tkept\n2\t", file_path="gone.py").call("Bash", command="rm -r old")
    breaks_the_rule(talk).call("Bash", command="rm gone.py && mv a.py b.py")
    files, _ = restored(talk, tmp_path, {"checkout/lock.py": LOCK, "b.py": "moved", "old/x.py": ""})
    assert files == {"gone.py": "kept\n", "a.py": "moved"}


def test_a_file_that_no_longer_has_what_the_model_saw_is_uncertain(tmp_path):
    talk = breaks_the_rule(begin().call("Read", result="7\tthen", file_path="a.py", offset=7))
    assert "0 restored exactly, 1 uncertain" in restored(talk, tmp_path, {"a.py": "now\n"})[1]


def test_a_subagents_edits_count_from_when_they_were_made(tmp_path):
    subagent = Talk().user("Help.").write("early.py", "early").write("late.py", "late")
    for row in subagent.rows:
        row |= {"isSidechain": True, "agentId": "a1"}
    subagent.rows[3]["timestamp"] = "2026-05-04T11:00:00Z"
    (tmp_path / "talk" / "subagents").mkdir(parents=True)
    subagent.save(tmp_path / "talk" / "subagents", "agent-a1.jsonl")
    assert restored(breaks_the_rule(begin().exchange("Wait.")), tmp_path)[0] == {"early.py": "early"}


def test_without_a_repository_the_transcript_supplies_the_files(tmp_path):
    talk = begin().call("Bash", result="one", command="cd docs && cat a.md").write("b.py", "two\n")
    talk.call("Read", result="7\tpart", file_path="c.py", offset=7)
    edit(edit(talk, "b.py", "two", "three"), "checkout/cart.py", "import os", LOCK)
    files, sentence = restored(talk, tmp_path)
    assert files == {"docs/a.md": "one\n", "b.py": "three\n", "checkout/cart.py": "import os\n"}
    assert "2 restored exactly, 1 uncertain, 1 missing" in sentence


@pytest.mark.parametrize(
    "path",
    [
        "../escaped",
        "a/../../escaped",
        ".git/config",
        "a/.GIT/b",
        "a\0b",
        "x" * 300,
        "out/escaped",
        "app.py/a",
        ".claude/settings.json",
    ],
)
def test_a_path_with_no_place_in_the_workspace_is_not_written(repo, tmp_path, path):
    (repo / "out").symlink_to(tmp_path)
    talk = begin().write(path, "bad").call("Write", file_path=str(tmp_path / "escaped"), content="bad")
    blueprint_of(breaks_the_rule(talk), tmp_path, repo).create(tmp_path / "scratch" / "workspace")
    assert "bad" not in files_in(tmp_path).values()


def test_newer_ledgers_and_pins_stay_out(tmp_path):
    on_disk = {"lapse.yaml": "rules: []", "AGENTS.md": f"Be brief.\n{PIN}"}
    talk = breaks_the_rule(begin())
    for row in talk.rows:
        row["timestamp"] = "2001-01-01T00:00:00Z"
    files, sentence = restored(talk, tmp_path, on_disk)
    assert files == {"AGENTS.md": "Be brief.\n"}
    assert "Left out: the pins in AGENTS.md, lapse.yaml." in sentence

    os.utime(tmp_path / "project" / "lapse.yaml", (0, 0))
    assert "lapse.yaml" not in blueprint_of(talk, tmp_path, tmp_path / "project").sentence


def test_a_file_that_only_pins_made_stays_out(tmp_path):
    on_disk = {"CLAUDE.md": "Be brief.\n", "AGENTS.md": PIN.lstrip(), ".claude/rules/lapse.md": PIN.lstrip()}
    talk = breaks_the_rule(begin())
    for row in talk.rows:
        row["timestamp"] = "2001-01-01T00:00:00Z"
    assert restored(talk, tmp_path, on_disk)[0] == {"CLAUDE.md": "Be brief.\n"}


def test_a_folder_that_is_taken_as_it_is_gets_no_edits(tmp_path):
    files, _ = restored(breaks_the_rule(begin().write("a.py", "new")), tmp_path, {"a.py": "old"}, as_is=True)
    assert files == {"a.py": "old"}


def test_what_git_ignores_is_copied_only_if_small_and_no_secret(tmp_path):
    on_disk = {
        ".gitignore": "deps/\n.env\n_version.py",
        "deps/big": "x" * 3_000_000,
        ".env": "",
        "_version.py": "",
    }
    assert set(restored(breaks_the_rule(begin()), tmp_path, on_disk)[0]) == {".gitignore", "_version.py"}


def test_the_key_follows_the_content_and_the_commit_is_read_without_git(repo, tmp_path):
    talk = breaks_the_rule(begin())
    key = blueprint_of(talk, tmp_path, repo).key
    (repo / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (repo / ".git" / "packed-refs").write_text(f"{'a' * 40} refs/heads/main\n")
    blueprint = blueprint_of(talk, tmp_path, repo)
    assert (blueprint.key, blueprint.commit) == (key, "a" * 40)
    (repo / "app.py").write_text("other\n")
    assert blueprint_of(talk, tmp_path, repo).key != key


def test_only_the_files_that_are_named_are_saved_and_redacted(repo, tmp_path):
    (repo / "app.py").write_text("# by ann@corp.io\n")
    blueprint = blueprint_of(breaks_the_rule(begin()), tmp_path, repo)
    assert blueprint.save(tmp_path / "out", Redactor(), f"See {PROJECT}/app.py, not bold.py.") == ["app.py"]
    assert files_in(tmp_path / "out") == {"app.py": "# by person1@redacted.invalid\n"}

    (tmp_path / "out" / "old.py").symlink_to(repo / "same.py")
    with pytest.raises(LapseError, match="through a link"):
        blueprint.save(tmp_path / "out", Redactor(), "old.py")


@pytest.mark.parametrize(
    ("project", "before", "after"),
    [
        ("/srv/app", "In /srv/app. See /srv/app/a.py", "In /ws. See /ws/a.py"),
        ("/srv/app", "/srv/app2 /srv/app.bak /mnt/srv/app", "/srv/app2 /srv/app.bak /mnt/srv/app"),
        ("/srv/app", r"a\n/srv/app\n\/srv\/app", r"a\n/ws\n/ws"),
        (r"C:\app", r"c:\app\src\a.py C:/app/b C:\\app\\c\n", r"/ws/src/a.py /ws/b /ws/c\n"),
        ("/", "/a", "/a"),
    ],
)
def test_whole_path_components_are_relocated(project, before, after):
    assert ProjectPaths(project).relocate([], before, Path("/ws"))[1] == after


def test_relocation_reaches_actions_and_leaves_other_entries_alone():
    history = [Entry(Kind.PROMPT, "Hello."), call_entry("Read", "c1", {"file_path": "/srv/app/a.py"})]
    paths = ProjectPaths("/srv/app")
    for workspace in ("/one", "/two"):
        (prompt, call), _ = paths.relocate(history, "", Path(workspace))
        assert prompt is history[0]
        assert call.actions[0].path == json.loads(call.text)["file_path"] == f"{workspace}/a.py"


@pytest.mark.parametrize(
    ("unwrap", "result", "whole"),
    [
        (file_in_read, "     1→a\n     2→\n\n<system-reminder>\nTake care.\n</system-reminder>", True),
        (
            file_in_read,
            "<path>a</path>\n<type>file</type>\n<content>\n1: a\n\n(End of file)\n</content>",
            True,
        ),
        (file_in_read, "9\ta", False),
        (file_in_output, "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\na\n", True),
        (file_in_output, "<untrusted_context>\nOutput: a\nProcess Group PGID: 7\n</untrusted_context>", True),
    ],
)
def test_a_file_is_taken_out_of_its_wrapping(unwrap, result, whole):
    assert unwrap(result) == ("a\n", whole)


def test_a_logged_steering_file_is_taken_out_of_its_wrapping():
    text = "--- Context from: /p/GEMINI.md ---\nBe brief.\n--- End of Context from: /p/GEMINI.md ---"
    assert steering_files(Entry(Kind.STEERING, text)) == {"/p/GEMINI.md": "Be brief.\n"}


def test_a_cd_lasts_into_the_next_call(tmp_path):
    talk = begin().call("Bash", command="cd docs").call("Bash", command="echo hello > a.md")
    assert restored(breaks_the_rule(talk), tmp_path)[0] == {"docs/a.md": "hello\n"}
