import os
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from lapse.errors import LapseError
from lapse.process import MOST_OUTPUT_LINES, Ending, run_process


@pytest.fixture
def run(tmp_path):
    stdin = tmp_path / "stdin"
    stdin.write_text("the task")

    def run(*words, timeout=60, stop=None):
        return run_process(words, folder=tmp_path, stdin=stdin, timeout=timeout, stop=stop or Event())

    return run


@pytest.fixture
def lifeline(tmp_path):
    """A pipe whose reader reaches the end only when every process that holds it has died."""
    os.mkfifo(tmp_path / "lifeline")
    return tmp_path / "lifeline"


def test_a_program_gets_its_input_and_hands_back_its_output_and_status(run):
    finished = run("sh", "-c", "cat; echo sorry >&2; exit 7")
    assert (finished.ending, finished.status) == (Ending.EXITED, 7)
    assert (finished.output, finished.errors) == ("the task", "sorry\n")


@pytest.mark.parametrize("script", ["sleep 600", "exec >&- 2>&-; sleep 600"])
def test_a_program_that_hangs_times_out(run, script):
    assert run("sh", "-c", script, timeout=0.05).ending is Ending.TIMED_OUT


@pytest.mark.parametrize("script", ["yes", "cat /dev/zero", f"yes | head -n {MOST_OUTPUT_LINES + 1}"])
def test_a_flood_of_output_is_cut_off_and_only_its_start_is_kept(run, script):
    finished = run("sh", "-c", script)
    assert finished.ending is Ending.FLOODED
    assert 0 < len(finished.output) <= 256 * 2**10


def test_output_up_to_the_limit_is_kept_whole(run):
    finished = run("seq", str(MOST_OUTPUT_LINES))
    assert (finished.ending, finished.output.count("\n")) == (Ending.EXITED, MOST_OUTPUT_LINES)


def test_only_the_end_of_a_long_standard_error_is_kept(run):
    finished = run(sys.executable, "-S", "-c", "import sys; sys.exit('noise ' * 500_000 + 'not logged in')")
    assert finished.errors.endswith("not logged in\n")
    assert len(finished.errors) < 100_000


def test_stopping_ends_the_children_too_even_if_they_ignore_the_request(run, lifeline):
    stop = Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "sh", "-c", "trap '' TERM; sleep 600 >lifeline & wait", stop=stop)
        with lifeline.open() as pipe:
            stop.set()
            assert pipe.read() == ""
        assert running.result().ending is Ending.STOPPED


def test_stopping_ends_a_child_that_has_a_session_of_its_own(run, lifeline):
    script = "import os, time; os.fork() or (held := (os.setsid(), open('lifeline', 'w'))); time.sleep(600)"
    stop = Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(run, sys.executable, "-S", "-c", script, stop=stop)
        with lifeline.open() as pipe:
            stop.set()
            assert pipe.read() == ""


def test_a_child_that_is_left_behind_neither_delays_the_result_nor_survives(run, lifeline):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "sh", "-c", "exec 3>lifeline; sleep 600 & echo done")
        assert lifeline.read_text() == ""
        assert (running.result().ending, running.result().output) == (Ending.EXITED, "done\n")


def test_a_program_that_cannot_start_is_named(run):
    with pytest.raises(LapseError, match=r"\./absent: no such file"):
        run("./absent")
