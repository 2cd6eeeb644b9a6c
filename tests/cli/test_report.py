import gzip
import json
import subprocess
import sys

from lapse.cli import COMMANDS
from lapse.rules.ledger import ledger_yaml
from tests.talk import NO_LOCK, Talk, lock_incident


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


def test_following_outlasts_an_emptied_file_and_tells_of_each_new_loss(lapse, tmp_path, monkeypatch):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    talk = Talk().exchange(NO_LOCK.text)
    path = talk.save(tmp_path)
    versions = ["", talk.compact("We tidied the cart.").exchange("Go on.").text()]

    def between_polls(_seconds):
        if not versions:
            raise KeyboardInterrupt
        path.write_text(versions.pop(0))

    monkeypatch.setattr("lapse.cli.report.time.sleep", between_polls)

    result = lapse("report", path, "--follow", "--json")
    _, told = map(json.loads, result.stdout.splitlines())

    assert result.exit_code == 130
    assert "still following" in result.stderr
    assert told["news"].startswith("no-lock dropped")
