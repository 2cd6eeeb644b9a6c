"""No command writes over the transcript that it reads."""

import os
import subprocess
import sys

import pytest

from tests.talk import Talk, lock_incident


@pytest.fixture
def files(tmp_path):
    """A transcript and its subagent's file, with their bytes."""
    path = lock_incident().exchange("Well?", "").save(tmp_path)
    (folder := tmp_path / "talk" / "subagents").mkdir(parents=True)
    subagent = Talk().exchange("Look around.").save(folder, "agent-a1.jsonl")
    for name in ("soft.jsonl", "soft.md", "chart.svg"):
        (tmp_path / name).symlink_to(path)
    os.link(path, tmp_path / "hard.jsonl")
    (tmp_path / "here").symlink_to(tmp_path)
    return {file: file.read_bytes() for file in (path, subagent)}


@pytest.mark.parametrize("command", [("audit", "--fix"), ("export", "--out")], ids=" ".join)
@pytest.mark.parametrize(
    "out",
    [
        "talk.jsonl",
        "soft.jsonl",
        "soft.md",
        "hard.jsonl",
        "here/talk.jsonl",
        "missing/../talk.jsonl",
        "talk/subagents/agent-a1.jsonl",
    ],
)
def test_force_does_not_reach_the_transcript_under_any_name(lapse, files, command, out):
    result = lapse(command[0], "talk.jsonl", command[1], out, "--force")

    assert (result.exit_code, "is the transcript itself" in result.stderr) == (2, True)
    assert {file: file.read_bytes() for file in files} == files


def test_nor_through_the_chart_beside_a_report(lapse, files):
    assert "is the transcript itself" in lapse("export", "talk.jsonl", "--out", "chart.md", "--force").stderr
    assert {file: file.read_bytes() for file in files} == files


def test_nor_when_it_comes_on_standard_input(files, tmp_path):
    command = [sys.executable, "-m", "lapse", "export", "-", "--out", "talk.jsonl", "--force"]

    with (tmp_path / "talk.jsonl").open() as stdin:
        ran = subprocess.run(command, stdin=stdin, cwd=tmp_path, capture_output=True, text=True)

    assert (ran.returncode, "is the transcript itself" in ran.stderr) == (2, True)
    assert {file: file.read_bytes() for file in files} == files
