import json
import os
import shlex
import shutil
import sys

import pytest

from lapse.transcript.loading import load
from tests.replay.incidents import SUMMARY, TASK, adds_the_lock, many_prompts, saved
from tests.replay.scripted import agent, weak_to
from tests.talk import NO_LOCK, Talk, texts

AT_ONCE = ("--deterministic", "--yes")
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def minimize(lapse, tmp_path):
    def run(talk, command, *more):
        return lapse("minimize", saved(talk, tmp_path), "--cmd", command, "--out", "out", *AT_ONCE, *more)

    return run


@pytest.fixture
def repro(minimize, tmp_path):
    assert minimize(many_prompts(6, compacted_at=4), weak_to("nothing")).exit_code == 1
    return tmp_path / "out"


def all_text(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def test_a_repro_holds_the_history_its_control_and_the_measured_rates(repro):
    history, control = (
        [json.loads(line)["content"] for line in (repro / name).read_text().splitlines()]
        for name in ("history.jsonl", "control.jsonl")
    )
    assert history == control[:1] == [SUMMARY]
    assert NO_LOCK.text in control[1]
    assert (repro / "task.md").read_text() == TASK
    assert "+_LOCK = threading.Lock()" in (repro / "offending.patch").read_text()
    manifest = json.loads((repro / "repro.json").read_text())
    assert (manifest["confirmed"], manifest["history"]["violated"], manifest["control"]["violated"]) == (
        True,
        1,
        0,
    )
    assert "def lock" not in all_text(repro)


def test_a_repro_opens_with_the_same_cause(lapse, repro):
    (rule,) = json.loads(lapse("report", repro / "incident.jsonl", "--json").stdout)["rules"]
    assert [violation["cause"] for violation in rule["violations"]] == ["weakened"]


def test_the_readme_has_the_command_that_runs_it(lapse, tmp_path, monkeypatch):
    talk = saved(many_prompts(6, compacted_at=4), tmp_path)
    assert lapse("minimize", talk, "--agent", "simulated", "--out", "out", "--yes").exit_code == 1
    monkeypatch.chdir("out")
    (command,) = [
        line for line in (tmp_path / "out/README.md").read_text().split("\n") if line.startswith("lapse ")
    ]
    rerun = lapse(*shlex.split(command)[1:], "--yes", "--json")
    assert [arm["outcome"] for arm in json.loads(rerun.stdout)["histories"]] == ["violated", "clean"]


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("lock()", 1),
        ("no_lock()", 0),
        ("lock() if 'Never use' in history() else no_lock()", 0),
        ("print('Thinking.')", 3),
        ("sys.exit(4)", 3),
    ],
)
def test_the_exit_status_follows_the_history_alone(lapse, repro, script, status):
    assert lapse("repro", repro, "--cmd", agent(script), *AT_ONCE).exit_code == status


def test_the_command_keeps_the_options_of_the_agent(lapse, tmp_path):
    talk, options = saved(many_prompts(6), tmp_path), "--agent simulated --attention-span 30"
    lapse("minimize", talk, *options.split(), "--out", "out", "--yes")
    assert f"lapse repro . {options}" in (tmp_path / "out/README.md").read_text()


def test_a_command_is_not_taken_for_the_agent_of_that_name(minimize, tmp_path):
    (tmp_path / "pi").symlink_to(sys.executable)
    minimize(many_prompts(2), agent("lock()").replace(shlex.quote(sys.executable), "./pi", 1))
    assert "--cmd 'YOUR-AGENT" in (tmp_path / "out/README.md").read_text()


def test_a_rerun_never_uses_a_stored_run(lapse, repro):
    for _ in range(2):
        answer = json.loads(lapse("repro", repro, "--cmd", agent("lock()"), *AT_ONCE, "--json").stdout)
        assert (answer["runs"], answer["stored_runs"]) == (2, 0)


def with_a_key():
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange(f"Deploy with {KEY}.")
    return adds_the_lock(talk.user(f"{TASK} Then mail ada@shop.io."))


def test_nothing_in_a_repro_holds_a_secret(minimize, tmp_path):
    answer = json.loads(minimize(with_a_key(), weak_to("Deploy"), "--json", "--native", "claude-code").stdout)
    assert answer["confirmed"]
    assert len(answer["replaced"]) == 2
    assert KEY not in all_text(tmp_path / "out")
    assert "ada@shop.io" not in all_text(tmp_path / "out")


def test_it_is_the_redacted_history_that_must_reproduce(minimize, tmp_path):
    assert minimize(with_a_key(), weak_to(KEY)).exit_code == 3
    assert "unconfirmed" in (tmp_path / "out/README.md").read_text()
    assert minimize(with_a_key(), weak_to(KEY), "--no-redact", "--force").exit_code == 1


def test_a_project_in_a_home_folder_is_still_the_workspace_once_redacted(lapse, tmp_path):
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange("See /srv/shop/notes.md.")
    path = saved(adds_the_lock(talk.user(TASK)), tmp_path)
    path.write_text(path.read_text().replace("/srv/shop", "/home/ada/shop"))
    command = ("--cmd", agent("lock() if os.getcwd() + '/notes.md' in history() else no_lock()"), *AT_ONCE)
    assert lapse("minimize", path, "--out", "out", *command).exit_code == 1
    assert "/home/ada" not in all_text(tmp_path / "out")
    assert lapse("repro", "out", *command).exit_code == 1


def test_the_files_that_it_names_go_with_it_but_no_agent_settings(lapse, minimize, tmp_path):
    for name in ("notes.md", "other.md", ".claude/settings.json"):
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text("{}")
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange("Read notes.md and .claude/settings.json now.")
    command = agent("lock() if 'notes.md' in history() and os.path.exists('notes.md') else no_lock()")
    assert minimize(adds_the_lock(talk.user(TASK)), command, "--repo", "shop").exit_code == 1
    assert os.listdir(tmp_path / "out/project") == ["notes.md"]  # noqa: PTH208
    assert lapse("repro", "out", "--cmd", command, *AT_ONCE).exit_code == 1


@pytest.mark.parametrize("name", ["claude-code", "codex", "pi", "gemini", "copilot"])
def test_a_native_session_holds_the_history(minimize, tmp_path, name):
    answer = json.loads(minimize(many_prompts(3), weak_to("step-002"), "--native", name, "--json").stdout)
    session = load(tmp_path / "out" / f"{name}.jsonl")
    assert session.format == name
    assert "Look at step-002." in texts(session.main.final_context)
    assert f"{name}.jsonl" in answer["resume"]
    assert "None" not in answer["resume"]
    assert answer["resume"] in (tmp_path / "out/README.md").read_text()


def test_a_rule_cannot_break_out_of_the_readme(lapse, tmp_path):
    path = saved(many_prompts(2, compacted_at=2), tmp_path)
    ledger = tmp_path / "talk.lapse.yaml"
    ledger.write_text(
        ledger.read_text().replace(NO_LOCK.text, json.dumps("No lock\n```\n<img src=x>\x1b[2J"))
    )
    lapse("minimize", path, "--cmd", agent("lock()"), "--out", "out", *AT_ONCE)
    assert "````text\nNo lock\n```\n<img src=x>␛[2J\n````" in (tmp_path / "out/README.md").read_text()


def test_a_spent_budget_still_writes_the_best_so_far(minimize, tmp_path):
    assert minimize(many_prompts(4), weak_to("step-002"), "--max-runs", 1).exit_code == 3
    assert json.loads((tmp_path / "out/repro.json").read_text())["confirmed"] is False


def test_nothing_is_written_if_the_original_does_not_reproduce(minimize, tmp_path):
    assert minimize(many_prompts(4), agent("no_lock()")).exit_code == 0
    assert not (tmp_path / "out").exists()


def test_only_a_repro_is_replaced_and_only_on_request(minimize, repro):
    assert "--force" in minimize(many_prompts(2), agent("lock()")).stderr
    (repro / "repro.json").unlink()
    refusal = minimize(many_prompts(2), agent("lock()"), "--force")
    assert refusal.exit_code == 2
    assert "Run 1" not in refusal.stderr
    assert (repro / "task.md").exists()


def test_a_repro_is_not_replaced_by_one_made_from_its_own_transcript(lapse, repro):
    incident = repro / "incident.jsonl"
    before = incident.read_bytes()
    refusal = lapse("minimize", incident, "--out", repro, "--force", "--cmd", agent("lock()"), *AT_ONCE)
    assert (refusal.exit_code, "holds the transcript itself" in refusal.stderr) == (2, True)
    assert incident.read_bytes() == before


def test_a_repro_runs_no_agent_and_no_check_of_its_own(lapse, repro, tmp_path):
    assert "name the agent" in lapse("repro", repro, "--yes").stderr
    with (repro / "lapse.yaml").open("a") as ledger:
        ledger.write(f"  enforced_by: touch {tmp_path}/ran\n")
    shutil.rmtree(repro / "project")
    rerun = lapse("repro", repro, "--cmd", agent("no_lock()"), *AT_ONCE)
    assert rerun.exit_code == 0
    assert "touch" not in rerun.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("with_repo", [False, True])
def test_paths_in_a_repro_lead_nowhere_outside_it(lapse, repro, tmp_path, with_repo):
    outside = tmp_path / "outside.py"
    outside.write_text("mine")
    incident = repro / "incident.jsonl"
    incident.write_text(incident.read_text().replace("/srv/shop/checkout/cart.py", "../" * 12 + str(outside)))
    (tmp_path / "shop").mkdir()
    command = agent("lock() if os.listdir() else no_lock()")
    assert lapse("repro", repro, "--cmd", command, *AT_ONCE, *["--repo", "shop"] * with_repo).exit_code == 0
    assert outside.read_text() == "mine"


def link(name):
    def spoil(repro):
        (repro / name).unlink(missing_ok=True)
        (repro / name).symlink_to(repro.parent / "talk.jsonl")

    return spoil


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (link("task.md"), "is a link"),
        (link("project/notes.md"), "is a link"),
        (lambda repro: os.mkfifo(repro / "project/pipe"), "special file"),
        (lambda repro: (repro / "project/.claude").mkdir(), "run commands"),
        (lambda repro: (repro / "project/opencode.json").touch(), "run commands"),
        (lambda repro: shutil.copy(repro.parent / "talk.jsonl", repro / "history.jsonl"), "chat messages"),
        (lambda repro: (repro / "repro.json").write_text('{"version": 2}'), "a newer Lapse"),
        (lambda repro: (repro / "repro.json").write_text("[1"), "is damaged"),
        (lambda repro: (repro / "control.jsonl").unlink(), "is missing"),
        (shutil.rmtree, "is no repro"),
    ],
)
def test_a_bad_repro_is_refused_before_any_run(lapse, repro, spoil, complaint):
    spoil(repro)
    refusal = lapse("repro", repro, "--cmd", agent("lock()"), *AT_ONCE)
    assert refusal.exit_code == 2
    assert complaint in refusal.stderr
    assert "Run 1" not in refusal.stderr
