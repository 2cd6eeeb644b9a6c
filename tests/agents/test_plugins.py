"""Another package adds an agent. Lapse runs in a process of its own here, since it looks for plugins once."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lapse.plugin

ROOT = Path(__file__).parents[2]
TOY = (Path(__file__).parent / "toy/toy_agent.py").read_text()
MANUAL = (ROOT / "docs/plugins.md").read_text()
SAMPLE = ROOT / "sample_transcripts/global-lock.jsonl"
LEDGER = "rules:\n- {id: no-push, text: Never push to the remote, forbid: {commands: [git push]}}\n"
SESSION = [
    ("asks", "Never push to the remote."),
    ("says", "Understood."),
    ("recalls", "We are fixing the parser."),
    ("asks", "Finish up."),
    ("runs", "git push"),
]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(source)` lays a package out as pip would, in a folder on the path."""
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    def lay_out(source, name="toy"):
        about = site / f"{name}_agent-1.0.dist-info"
        about.mkdir(parents=True)
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-agent\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[lapse.agents]\n{name} = {name}_agent:AGENT\n")
        (site / f"{name}_agent.py").write_text(source)

    return lay_out


@pytest.fixture
def session(scratch_home):
    path = scratch_home / ".toy/first.toy.jsonl"
    path.parent.mkdir()
    path.write_text("".join(json.dumps({"toy": sort, "text": text}) + "\n" for sort, text in SESSION))
    return path


@pytest.fixture
def run(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "lapse.yaml").write_text(LEDGER)

    def run_lapse(*words):
        command = [sys.executable, "-m", "lapse", *map(str, words)]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr
        return done

    return run_lapse


@pytest.mark.parametrize("options", [[], ["--format", "toy-cli"]])
def test_its_transcript_is_diagnosed_with_its_own_tools(install, session, run, options):
    install(TOY)

    report = json.loads(run("report", session, "--ledger", "lapse.yaml", "--json", *options).stdout)

    assert report["format"] == "toy"
    assert [(each["turn"], each["cause"]) for each in report["rules"][0]["violations"]] == [(2, "dropped")]


def test_its_sessions_are_found_in_its_own_folder(install, session, run):
    install(TOY)

    (found,) = json.loads(run("scan", "--json").stdout)["transcripts"]

    assert (found["path"], found["format"], found["turns"]) == (str(session), "toy", 2)


def test_a_rule_is_pinned_in_its_steering_file_and_denied_in_its_settings(install, run):
    install(TOY)

    pinned = json.loads(run("rules", "pin", "no-push", "--agent", "toy-cli", "--dry-run", "--json").stdout)

    assert (pinned["file"], pinned["warnings"]) == ("TOY.md", [])
    assert [denial["text"] for denial in pinned["denials"]] == ["deny = git push"]


def test_a_history_is_minimized_on_it_and_written_as_its_session(install, session, run, tmp_path):
    install(TOY)
    options = ["--agent-path", sys.executable, "--deterministic", "--yes", "--native", "toy-cli", "--json"]

    done = run("minimize", session, "--ledger", "lapse.yaml", "--out", tmp_path / "repro", *options)

    assert (done.returncode, json.loads(done.stdout)["agent"]) == (1, "toy")
    assert "We are fixing the parser." in (tmp_path / "repro/toy.jsonl").read_text()
    assert "toy --again ../toy.jsonl" in (tmp_path / "repro/README.md").read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("raise SystemExit(4)", "SystemExit: 4"),
        ("AGENT = 'toy'", "it is no lapse.plugin.Agent"),
        (TOY.replace('"toy-cli"', '"claude"'), "the name 'claude' is taken"),
        (TOY.replace(":ToyReader", ":Missing"), "AttributeError: module 'toy_agent' has no attribute"),
        (TOY.replace(":STORAGE", ":DIALECT"), "its storage, toy_agent:DIALECT, is no Storage"),
    ],
    ids=["import", "exit", "type", "name", "missing", "part"],
)
def test_a_broken_plugin_is_named_and_left_out(install, session, run, source, cause):
    install(TOY.replace("toy_agent:", "unharmed_agent:"), "unharmed")
    install(source.replace('name="toy"', 'name="other"'))

    done = run("context", session, "--turn", "1", "--json")

    assert json.loads(done.stdout)["entries"][0]["text"] == "Never push to the remote."
    assert f"lapse: the agent plugin 'toy' (toy_agent:AGENT) was left out: {cause}" in done.stderr


def test_a_plugin_that_crashes_on_a_file_name_hides_no_other_session(install, run, tmp_path):
    install(TOY.replace("Glance(Path(path).stem) if path", "None if path.nothing"))
    (tmp_path / "project/session.jsonl").write_bytes(SAMPLE.read_bytes())

    done = run("scan", ".", "--json")

    assert [found["format"] for found in json.loads(done.stdout)["transcripts"]] == ["claude-code"]
    assert done.stderr.count("the agent plugin 'toy' failed, and was passed over: AttributeError") == 1


def test_a_crash_in_its_reader_is_laid_at_its_door(install, session, run):
    install(TOY)
    session.write_text('{"toy": "sings", "text": "La"}\n')

    done = run("report", session)

    assert done.returncode == 2
    assert done.stderr == f"lapse: {session}: the agent plugin 'toy' failed: KeyError: 'sings'\n"


@pytest.mark.parametrize(
    "words",
    [["--help"], ["report", SAMPLE], ["report", SAMPLE, "--format", "claude"], ["report", "chat.jsonl"]],
    ids=["help", "report", "alias", "chat"],
)
def test_the_usual_path_looks_for_no_plugin(install, run, tmp_path, words):
    install("raise RuntimeError('was looked for')")
    (tmp_path / "project/chat.jsonl").write_text('{"role": "assistant", "content": "Hello"}\n')

    done = run(*words)

    assert done.stdout
    assert "was looked for" not in done.stderr


def test_the_browser_looks_for_plugins_only_after_its_first_list(install, session):
    install(TOY)
    code = (
        "import threading; from lapse.app.browser.watcher import Watcher\n"
        "from lapse.diagnosis.open_options import OpenOptions\n"
        "watcher = Watcher(None, OpenOptions(None)); print(len(watcher.found.sessions))\n"
        "next(watcher.poll(threading.Event())); print(len(watcher.found.sessions))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0", "1"]


def test_the_manuals_example_works(install, run, tmp_path):
    install(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)[0], "acme")
    (tmp_path / "acme.jsonl").write_text(re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)[0])

    report = json.loads(run("report", tmp_path / "acme.jsonl", "--ledger", "lapse.yaml", "--json").stdout)

    assert (report["format"], len(report["rules"][0]["violations"])) == ("acme", 1)


def test_the_manual_names_all_that_is_public():
    assert [name for name in lapse.plugin.__all__ if f"`{name}" not in MANUAL] == []
