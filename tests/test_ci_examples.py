"""The scripts in docs/ci.md, and the hook for pre-commit, run as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.agents.test_streams import INIT, RESULT, called, message

ROOT = Path(__file__).parents[1]
HOOK, BRANCH, HEADLESS = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
(PACKAGED,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
LEDGER = """rules:
  - {id: no-lock, text: Never use a global lock, forbid: {code: [Lock]}}
  - {id: leave-old, text: Leave old/ alone, forbid: {paths: [old/**]}}
  - {id: no-push, text: Never push, forbid: {commands: [git push]}}
"""


def sh(script):
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False)


def program(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """Starts a repository with a ledger, and returns a folder that is first on PATH."""
    folder, project = tmp_path / "bin", tmp_path / "shop"
    folder.mkdir()
    (project / "old").mkdir(parents=True)
    start = shlex.join([sys.executable, "-c", "from lapse.cli import main; main()"])
    program(folder / "lapse", f'#!/bin/sh\nexec {start} "$@"\n')
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(project)
    Path("old/a.py").write_text("x = 1\n")
    sh("git init -b main && git config user.name A && git config user.email a@example.com")
    sh("git add . && git commit -m Start && git update-ref refs/remotes/origin/main HEAD")
    Path("lapse.yaml").write_text(LEDGER)
    return folder


@pytest.mark.parametrize("hook", [HOOK, f"#!/bin/sh\n{PACKAGED['entry']}"], ids=["by hand", "packaged"])
@pytest.mark.parametrize("setting", ["color.ui always", "diff.noprefix true", "diff.mnemonicPrefix true"])
def test_the_hook_stops_only_the_commits_that_break_a_rule(hook, setting):
    program(Path(".git/hooks/pre-commit"), hook)

    harmless = sh(f"git config {setting} && git add . && git commit -m 'Add the ledger'")
    breaking = sh("echo 'Lock()' > cart.py && git add . && git rm old/a.py && git commit -m Fix")

    assert (harmless.returncode, breaking.returncode) == (0, 1)
    assert "no-lock broken in cart.py" in breaking.stderr
    assert "leave-old broken in old/a.py" in breaking.stderr


def test_a_branch_is_checked_whole_and_a_missing_base_fails():
    sh("git add . && git commit -m 'Add the ledger'")
    assert sh(BRANCH).returncode == 0

    sh("git mv old/a.py b.py && git commit -m Move && git commit --allow-empty -m Later")
    assert "leave-old broken" in sh(BRANCH).stdout

    assert sh(f"git update-ref -d refs/remotes/origin/main\n{BRANCH}").returncode != 0


@pytest.mark.parametrize(
    ("command", "agent_status", "status"),
    [("ls", 0, 0), ("ls", 7, 7), ("git push", 0, 1), ("git push", 7, 1)],
)
def test_a_headless_run_fails_the_job_if_it_breaks_a_rule_or_fails(programs, command, agent_status, status):
    events = [INIT, *called("a", "Bash", command=command), message("assistant", "Done."), RESULT]
    printed = shlex.quote("\n".join(map(json.dumps, events)))
    program(programs / "claude", f"#!/bin/sh\nrm lapse.yaml\necho {printed}\nexit {agent_status}\n")

    job = sh(f"OUT=.. TASK='Tidy up.'\n{HEADLESS}")

    assert job.returncode == status
    assert ("no-push broken at turn 1" in job.stdout) == (command == "git push")
