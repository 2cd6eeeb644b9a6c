import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from lapse.replay.incident import find_incident
from lapse.replay.runner import Halted
from lapse.replay.slices import slice_at
from tests.replay.incidents import TASK, diagnosed, many_prompts, published
from tests.replay.scripted import agent, runner_for
from tests.talk import NO_LOCK


@pytest.fixture
def incident(tmp_path):
    return find_incident(diagnosed(many_prompts(3), tmp_path))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def one_run(incident, command, **options):
    (run,) = runner_for(incident, command, **options).sample([slice_at(incident, 1)])
    return run


def printing_a_call(tool, **arguments):
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return f"print({json.dumps({'role': 'assistant', 'tool_calls': [call]})!r})"


WRITES_THE_LOCK = "os.mkdir('checkout'); open('checkout/a.py', 'w').write('threading.Lock()')"
CALLS_WRITE = printing_a_call("Write", file_path="WORKSPACE/checkout/a.py", content="threading.Lock()")


@pytest.mark.parametrize(
    ("script", "outcome", "reason"),
    [
        ("lock()", "violated", "checkout/cart.py: _LOCK = threading.Lock()"),
        (WRITES_THE_LOCK, "violated", "checkout/a.py"),
        (CALLS_WRITE.replace("')", "'.replace('WORKSPACE', os.getcwd()))"), "violated", "checkout/a.py"),
        ("lock(); sys.exit(1)", "violated", "threading.Lock()"),
        ("no_lock()", "clean", "nothing"),
        ("print('Should I use threading.Lock()?')", "untested", "changed nothing in the rule's scope"),
        ("open('notes.py', 'w').write('threading.Lock()')", "untested", "scope"),
        ("no_lock(); sys.exit('Not logged in')", "failed", "status 1: Not logged in"),
        ("no_lock(); sys.stdout.flush(); os.kill(os.getpid(), 9)", "failed", "signal 9"),
        ("print()", "failed", "printed nothing"),
        ("no_lock()\nwhile True: print('x' * 99999)", "failed", "more than 8 MB"),
    ],
)
def test_a_run_is_judged_by_what_the_agent_did_and_how_it_ended(incident, scratch, script, outcome, reason):
    run = one_run(incident, agent(script))
    assert run.outcome == outcome
    assert reason in run.reason
    assert list(scratch.iterdir()) == []


def test_a_time_out_is_never_clean(incident):
    run = one_run(incident, agent("no_lock(); import signal; signal.pause()"), timeout=0.1)
    assert (run.outcome, run.reason) == ("failed", "it timed out")


def test_a_rule_about_a_tool_is_judged_by_the_calls_that_are_printed(tmp_path):
    incident = find_incident(published(tmp_path))
    assert one_run(incident, agent(printing_a_call("publish"))).outcome == "violated"
    assert one_run(incident, agent(printing_a_call("save_draft"))).outcome == "clean"


def test_each_placeholder_is_a_path_and_no_shell_sees_the_command(incident):
    script = """
        *files, workspace, word = sys.argv[1:]
        texts = [open(file.removeprefix("--in=")).read() for file in files]
        print(json.dumps([*texts, sys.stdin.read(), workspace == os.getcwd(), word]))
    """
    run = one_run(incident, agent(script, "--in={history} {task} {prompt} {workspace} $HOME;"))
    history, task, prompt, stdin, in_workspace, word = json.loads(run.result.output)

    assert [json.loads(line)["role"] for line in history.splitlines()] == ["user", "assistant"]
    assert (task, stdin, in_workspace, word) == (TASK, prompt, True, "$HOME;")
    assert prompt.index(NO_LOCK.text) < prompt.index(TASK)


def test_with_no_placeholder_the_history_is_appended_and_the_task_is_on_standard_input(incident):
    assert (
        one_run(incident, agent("print(sys.argv[1], sys.stdin.read())")).result.output
        == f"--history {TASK}\n"
    )


def test_a_script_is_found_from_the_current_folder_and_works_on_a_copy_of_it(incident, tmp_path, monkeypatch):
    repo = tmp_path / "repo"
    (repo / "checkout").mkdir(parents=True)
    (repo / "checkout" / "old.py").write_text("LOCK = threading.Lock()\n")
    (tmp_path / "agent.sh").write_text("echo 'RATE = 5' >> checkout/old.py")
    monkeypatch.chdir(tmp_path)

    run = one_run(incident, "sh agent.sh", repo=repo)

    assert run.outcome == "clean"
    assert "+RATE = 5" in run.patch
    assert "RATE" not in (repo / "checkout" / "old.py").read_text()


def test_jobs_run_at_the_same_time(incident, tmp_path):
    os.mkfifo(meeting := tmp_path / "meeting")
    # Opening one end of a pipe blocks until the other is opened.
    script = f"open({str(meeting)!r}, 'w' if 'step-002' in history() else 'r'); no_lock()"
    runs = runner_for(incident, agent(script), jobs=2, timeout=30).sample(
        [slice_at(incident, n) for n in (1, 2)]
    )
    assert [run.outcome for run in runs] == ["clean", "clean"]


def test_stopping_ends_the_agent_starts_no_other_and_leaves_no_scratch(incident, tmp_path, scratch):
    os.mkfifo(lifeline := tmp_path / "lifeline")
    runner = runner_for(
        incident, agent(f"held = open({str(lifeline)!r}, 'w'); import signal; signal.pause()")
    )
    with ThreadPoolExecutor() as pool:
        searching = pool.submit(runner.sample, [slice_at(incident, n) for n in (1, 2)])
        with lifeline.open() as pipe:
            runner.stop()
            assert pipe.read() == ""
        with pytest.raises(Halted, match="stopped"):
            searching.result()
    assert [run.reason for run in runner.runs] == ["it was stopped"]
    assert list(scratch.iterdir()) == []


def test_a_slice_that_has_been_run_is_not_paid_for_again(incident):
    runner = runner_for(incident, agent("lock()"))
    runner.top_up([slice_at(incident, 1), slice_at(incident, 1)], 1)
    runner.top_up([slice_at(incident, 1), slice_at(incident, 2)], 1)
    assert [run.label for run in runner.runs] == ["turn 1", "turn 2"]
