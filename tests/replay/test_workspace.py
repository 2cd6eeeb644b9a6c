import os

import pytest

from lapse.replay.workspace import Workspace


@pytest.fixture
def repo(tmp_path):
    for name in ("app.py", "old.py", "same.py", ".git/HEAD"):
        (tmp_path / "repo" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "repo" / name).write_text("first\n")
    (tmp_path / "scratch").mkdir()
    return tmp_path / "repo"


def copy_of(repo):
    return Workspace(repo.parent / "scratch" / "workspace", repo)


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
    workspace = Workspace(repo / "scratch" / "workspace", repo)
    assert {path.name for path in workspace.path.iterdir()} == {"app.py", "old.py", "same.py"}
