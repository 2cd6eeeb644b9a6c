"""The real CLIs and the scripted model. The top-level fixtures have already emptied the environment."""

import os
import threading
from pathlib import Path

import pytest

from lapse.replay.adapters.base import Job
from tests.agents.model import Model


@pytest.fixture
def pinned(monkeypatch, tmp_path_factory):
    """`pinned("codex")` is the path of that CLI, under the npm prefix in LAPSE_TEST_AGENTS."""

    def path_of(name):
        modules = Path(os.environ.get("LAPSE_TEST_AGENTS", "")).absolute() / "node_modules"
        if not os.environ.get("LAPSE_TEST_AGENTS"):
            pytest.skip(f"the real {name} CLI is not tested without LAPSE_TEST_AGENTS: see docs/agents.md")
        monkeypatch.setenv("PATH", str(modules / "node" / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
        return str(modules / ".bin" / name)

    return path_of


@pytest.fixture
def model():
    """Set `model.script`, and read `model.turns` afterwards."""
    with Model() as serving:
        yield serving


@pytest.fixture
def connect(pinned, model, scratch_home, monkeypatch):
    """`connect(Codex())` points that CLI at the scripted model, and gives it back with its `program`."""

    def connected(cli):
        cli.program = pinned(cli.name)
        for name, value in cli.variables(model.url, scratch_home).items():
            monkeypatch.setenv(name, value)
        return cli

    return connected


@pytest.fixture
def job(tmp_path):
    """`job(history, task)` in the workspace `job.workspace`."""
    scratch = tmp_path.resolve() / "scratch"

    def make(history, task="Go on.", *, max_turns=6, allow_shell=False):
        return Job(history, task, make.workspace, scratch, 120, threading.Event(), max_turns, allow_shell)

    make.workspace = scratch / "workspace"
    make.workspace.mkdir(parents=True)
    return make
