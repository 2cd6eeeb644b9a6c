import os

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


@pytest.fixture(autouse=True)
def scratch_home(request, tmp_path_factory, monkeypatch):
    """No test sees the developer's own agents, keys, settings or caches."""
    for name in list(os.environ):
        if not name.startswith(INHERITED):
            monkeypatch.delenv(name)
    if not request.node.path.name.startswith("test_semantic"):
        monkeypatch.delenv("HF_HOME", raising=False)  # With the models in sight, `auto` would run them.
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
