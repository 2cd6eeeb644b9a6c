import os
import time

import pytest
from click.testing import CliRunner

from lapse.cli import main

INHERITED = (
    "PATH",
    "LANG",
    "LC_",
    "TMPDIR",
    "PYTEST_",
    "PYTHON",
    "LAPSE_TEST_",
    "HF_",
    "SSL_",
    "REQUESTS_CA",
)


def pytest_runtest_setup(item):
    if item.get_closest_marker("models") and os.environ.get("LAPSE_TEST_MODELS") != "1":
        pytest.skip("set LAPSE_TEST_MODELS=1, and HF_HOME to a folder for 470 MB of models")


@pytest.fixture(scope="session")
def no_agents(tmp_path_factory):
    """A folder that stands first on PATH, so that no test can start the developer's own agent by name."""
    folder = tmp_path_factory.mktemp("no-agents")
    for name in ("claude", "codex", "copilot", "gemini", "opencode", "pi"):
        (folder / name).write_text("#!/bin/sh\necho 'tests start agents only by path' >&2\nexit 97\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def scratch_home(request, tmp_path_factory, monkeypatch, no_agents):
    """No test sees the developer's own agents, keys, settings or caches."""
    for name in list(os.environ):
        if not name.startswith(INHERITED):
            monkeypatch.delenv(name)
    if not request.node.get_closest_marker("models"):
        monkeypatch.delenv("HF_HOME", raising=False)  # With the models in sight, `auto` would run them.
    monkeypatch.setenv("PATH", f"{no_agents}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def lapse(tmp_path, monkeypatch):
    """Runs the command in this process, in a scratch folder: `lapse("report", path, "--json")`."""
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=None):
        return CliRunner().invoke(main, [str(arg) for arg in args], input=stdin, catch_exceptions=False)

    return run
