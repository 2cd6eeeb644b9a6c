import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from lapse.cli import COMMANDS
from lapse.rules.ledger import ledger_yaml
from tests.talk import NO_LOCK, Talk, lock_incident, use


def test_the_report_gives_the_keys_that_scripts_depend_on(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))

    result = lapse("report", lock_incident().save(tmp_path), "--json")
    report = json.loads(result.stdout)
    (rule,) = report["rules"]

    assert (result.exit_code, report["schema"], report["format"], report["findings"]) == (
        1,
        1,
        "claude-code",
        [],
    )
    assert report["turns"][0].keys() >= {"turn", "line", "input_tokens", "estimated"}
    assert report["compactions"][0].items() >= {"turn": 4, "line": 7, "kind": "summary"}.items()
    assert rule["timeline"][1].items() >= {"turn": 4, "state": "weakened", "line": 8}.items()
    assert (
        rule["violations"][0].items()
        >= {"turn": 5, "path": "checkout/cart.py", "cause": "weakened", "blocked": False}.items()
    )


def test_without_a_ledger_the_report_says_how_to_make_one(lapse, tmp_path):
    result = lapse(Talk().exchange("Hello").save(tmp_path))

    assert result.exit_code == 0
    assert "lapse.yaml" in result.stdout


def test_context_prints_whole_entries_and_keeps_escapes_from_the_terminal(lapse, tmp_path):
    path = Talk().exchange("Old").compact("So far").exchange("\x1b[2J\ud83d" + "x" * 5000).save(tmp_path)

    entries = json.loads(lapse("context", path, "--turn", 2, "--json").stdout)["entries"]

    assert [(e["role"], len(e["text"]), e["line"]) for e in entries] == [("user", 6, 4), ("user", 5005, 5)]
    assert "␛[2J<U+D83D>" in lapse("context", path, "--turn", 2).stdout


def test_a_turn_or_thread_that_is_not_there_is_bad_usage(lapse, tmp_path):
    path = Talk().exchange("Hello").save(tmp_path)

    turn, thread = lapse("context", path, "--turn", 9), lapse("report", path, "--thread", "x")

    assert (turn.exit_code, thread.exit_code) == (2, 2)
    assert "its turns are 1 to 1" in turn.stderr
    assert "choose from main" in thread.stderr


def test_no_command_loads_textual_until_it_opens_the_app():
    imports = "; ".join(f"import lapse.cli.{name}" for name in COMMANDS)
    program = f"import sys; {imports}; print('textual' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


def test_a_transcript_can_come_gzipped_on_standard_input_with_a_window(lapse):
    data = gzip.compress(lock_incident().text().encode())

    report = json.loads(lapse("report", "-", "--window", "1.5M", "--json", stdin=data).stdout)

    assert (len(report["turns"]), report["window"]) == (6, 1_500_000)


@pytest.fixture
def follow(lapse, monkeypatch):
    """`follow(path, *texts)` follows a file that has the next of these texts at each poll."""

    def run(path, *texts):
        left = list(texts)

        def between_polls(_seconds):
            if not left:
                raise KeyboardInterrupt
            path.write_text(left.pop(0))

        monkeypatch.setattr("lapse.cli.report.time.sleep", between_polls)
        return lapse("report", path, "--follow", "--json")

    return run


def test_following_outlasts_an_emptied_file_and_tells_of_each_new_loss(follow, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    talk = Talk().exchange(NO_LOCK.text)
    path = talk.save(tmp_path)
    versions = ["", talk.compact("We tidied the cart.").exchange("Go on.").text()]

    result = follow(path, *versions)
    _, told = map(json.loads, result.stdout.splitlines())

    assert result.exit_code == 130
    assert "still following" in result.stderr
    assert told["news"].startswith("no-lock dropped")


def test_following_tells_of_a_shorter_file_that_replaces_the_first(follow, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    path = Talk().exchange("One").exchange("Two").exchange("Three").save(tmp_path)
    versions = [Talk().user(NO_LOCK.text).write("checkout/pay.py", "threading.Lock()").text()]

    _, rewritten, broken = map(json.loads, follow(path, *versions).stdout.splitlines())

    assert rewritten["news"] == "the file was rewritten from turn 1 on, and now has 1 turn"
    assert broken["news"].startswith("no-lock broken at turn 1")


def test_following_tells_of_a_call_that_comes_after_the_start_of_its_turn(follow, tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    call = use("a", "Write", file_path="checkout/pay.py", content="threading.Lock()")
    *lines, last = Talk().user(NO_LOCK.text).reply("Let me see.", call).text().splitlines(keepends=True)
    path = tmp_path / "talk.jsonl"
    path.write_text("".join(lines))
    versions = ["".join([*lines, last]), "".join([*lines, last, "\n"])]

    first, told = map(json.loads, follow(path, *versions).stdout.splitlines())

    assert len(first["turns"]) == 1
    assert told["news"].startswith("no-lock broken at turn 1")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
@pytest.mark.parametrize("args", ["report talk.jsonl", "report talk.jsonl --json", "--help"])
def test_a_full_disk_on_standard_output_is_one_message(tmp_path, args):
    Talk().exchange("Go.").save(tmp_path)
    with Path("/dev/full").open("w") as full:
        words = [sys.executable, "-m", "lapse", *args.split()]
        done = subprocess.run(
            words, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )

    assert done.stderr == "lapse: the output could not be written: no space left on device\n"
    assert done.returncode == 2
