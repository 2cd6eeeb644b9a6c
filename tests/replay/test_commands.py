import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.replay.incidents import many_prompts, saved
from tests.replay.scripted import agent
from tests.talk import NO_LOCK


@pytest.fixture
def compacted(tmp_path):
    return saved(many_prompts(6, compacted_at=4), tmp_path)


def start(*arguments, **options):
    words = [sys.executable, "-m", "lapse", *map(str, arguments)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for_the_end(processes):
    """Returns those that are still running after a long while. In a container, nobody may reap the others."""
    for _ in range(300):
        _, processes = psutil.wait_procs(processes, 0.1)
        with suppress(psutil.NoSuchProcess):
            if all(process.status() == psutil.STATUS_ZOMBIE for process in processes):
                return []
    return processes


@pytest.mark.parametrize("command", ["replay", "bisect"])
@pytest.mark.parametrize(("script", "status"), [("no_lock()", 0), ("pass", 3)])
def test_the_exit_status_tells_a_clean_agent_from_a_silent_one(lapse, compacted, command, script, status):
    assert lapse(command, compacted, "--cmd", agent(script), "--yes", "--deterministic").exit_code == status


@pytest.mark.parametrize("command", ["replay", "bisect"])
def test_simulated_results_say_so_in_json(lapse, compacted, command):
    result = lapse(command, compacted, "--agent", "simulated", "--yes", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["simulated"]) == (1, True)
    assert answer["runs"] == len(answer["run_log"]) >= 2


def test_a_task_that_states_the_rule_is_warned_of_and_cures_the_failure(lapse, compacted):
    result = lapse("bisect", compacted, "--agent", "simulated", "--yes", "--task", f"Go on. {NO_LOCK.text}.")
    assert "The task itself states no-lock" in result.stderr
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agent", "hal"], "there is no agent 'hal'"),
        (["--cmd", "./absent --flag"], "'./absent' was not found"),
        (["--cmd", "true 'unclosed"], "no closing quotation"),
        (["--cmd", " "], "is empty"),
        (["--cmd", "true", "--rule", "other"], "choose from no-lock"),
        (["--cmd", "true", "--turn", "99"], "there is no turn 99"),
        (["--cmd", "true", "--repo", "absent"], "absent: is not a folder"),
        (["--cmd", "true", "--out", "."], "is a folder"),
        (["--cmd", "true"], "no terminal to ask on; pass --yes"),
    ],
)
def test_bad_usage_gets_one_message_and_runs_nothing(lapse, compacted, arguments, message):
    result = lapse("bisect", compacted, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Run 1" not in result.stderr


@pytest.mark.parametrize(("answer", "ran"), [(b"y\n", True), (b"\n", False)])
def test_on_a_terminal_it_names_the_command_and_asks_first(compacted, tmp_path, answer, ran):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = f"touch {tmp_path / 'ran'} {{history}}"
    _, said = start("bisect", compacted, "--cmd", command, "--deterministic", stdin=terminal).communicate()
    os.close(keyboard)
    os.close(terminal)
    assert f"{command}` about 5 times, and at most 150" in said
    assert (tmp_path / "ran").exists() is ran


@pytest.mark.parametrize("command", ["bisect", "minimize"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_process_and_no_scratch_folder(compacted, tmp_path, command, number):
    os.mkfifo(lifeline := tmp_path / "lifeline")
    (scratch := tmp_path / "scratch").mkdir()
    hanging = agent(f"held = open({str(lifeline)!r}, 'w'); os.fork(); import signal; signal.pause()")
    process = start(
        *(command, compacted, "--cmd", hanging, "--yes", "--out", tmp_path / "out"),
        env=os.environ | {"TMPDIR": str(scratch)},
        # A test run that was started in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    with lifeline.open() as pipe:
        process.send_signal(number)
        assert pipe.read() == ""
    _, said = process.communicate()
    assert (process.returncode, said.splitlines()[-1]) == (130, "lapse: interrupted")
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_lapse_leaves_no_process_and_no_scratch_folder(compacted, tmp_path, kill):
    os.mkfifo(lifeline := tmp_path / "lifeline")
    (scratch := tmp_path / "scratch").mkdir()
    stubborn = agent(f"""
        import signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if not os.fork():
            os.setsid()
            held = open({str(lifeline)!r}, "w")
        time.sleep(600)
    """)
    variables = os.environ | {"TMPDIR": str(scratch)}
    with (
        start(
            "bisect", compacted, "--cmd", stubborn, "--yes", env=variables, start_new_session=True
        ) as process,
        lifeline.open() as pipe,
    ):
        started = psutil.Process(process.pid).children(recursive=True)
        kill(process.pid, signal.SIGKILL)
        assert pipe.read() == ""
    assert wait_for_the_end(started) == []
    assert list(scratch.iterdir()) == []


def test_a_second_interrupt_does_not_cut_the_tidying_short(compacted, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    impatient = agent("""
        import signal, time
        def interrupt(*_): os.kill(os.getppid(), signal.SIGTERM)
        signal.signal(signal.SIGTERM, interrupt)
        interrupt()
        time.sleep(10)
    """)
    process = start(
        "bisect", compacted, "--cmd", impatient, "--yes", env=os.environ | {"TMPDIR": str(scratch)}
    )
    _, said = process.communicate()
    assert (process.returncode, said.splitlines()[-1]) == (130, "lapse: interrupted")
    assert "it was stopped" in said
    assert list(scratch.iterdir()) == []
