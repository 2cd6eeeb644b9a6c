import json
import shlex

import pytest

from lapse.samples import find_sample
from tests.catalog.sessions import LEDGER, RULE, claude, write_lines, writes
from tests.talk import Talk


def test_the_worst_come_first_and_rules_are_summed_up(lapse, tmp_path):
    fine = claude(tmp_path, 1, RULE)
    broken = claude(tmp_path, 2, RULE, [writes("a.py", "Lock()"), writes("b.py", "Lock()")], age=60)
    (tmp_path / "lapse.yaml").write_text(LEDGER)
    result = lapse("scan", ".", "--json")
    assert result.exit_code == 1
    listed = json.loads(result.stdout)["transcripts"]
    assert [(t["path"], t["format"], t["turns"], t["compactions"]) for t in listed] == [
        (str(broken), "claude-code", 3, 0),
        (str(fine), "claude-code", 1, 0),
    ]
    assert "no-lock  lost in 0 of 2 sessions, broken in 1 (2 violations)" in lapse("scan", ".").stdout


def test_other_json_is_passed_over_and_a_wreck_is_unreadable(lapse, tmp_path):
    claude(tmp_path, 1)
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    (tmp_path / "tsconfig.json").write_text('{\n  // strict\n  "strict": true,\n}')
    (tmp_path / "metrics.jsonl").write_text('{"loss": 1}\n{"loss": 0}\n')
    (wreck := tmp_path / "wreck.jsonl").write_bytes(bytes(range(256)))
    result = lapse("scan", ".", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, len(answer["transcripts"])) == (0, 1)
    assert [(each["path"], "binary" in each["reason"]) for each in answer["unreadable"]] == [
        (str(wreck), True)
    ]


def test_filters_list_the_turns(lapse, tmp_path):
    claude(tmp_path, 1, "March.", [writes("a.py"), writes("a.py"), writes("b.md"), writes("c.py")])
    claude(tmp_path, 2, "May.", [writes("a.py")], time="2026-05-02T12:00:00Z")
    day = json.loads(lapse("scan", ".", "--edited", "*.md", "--json").stdout)["transcripts"][0]["last_time"][
        :10
    ]
    shown = lapse("scan", ".", "--edited", "*.py", "--on", day).stdout
    assert "turns 1-2, 4" in shown
    assert "May." not in shown
    assert lapse("scan", ".", "--edited", "*.{a,b}").exit_code == lapse("scan", "--on", "soon").exit_code == 2


def test_with_no_sessions_it_says_where_it_looked(lapse):
    result = lapse("scan")
    assert result.exit_code == 0
    assert "~/.codex/sessions" in result.stderr
    assert "lapse demo" in result.stderr


def answers(lapse, path, *flags):
    """Those of `scan` and of `report`."""
    (listed,) = json.loads(lapse("scan", path, "--json", *flags).stdout)["transcripts"]
    return listed["answer"], json.loads(lapse("report", path, "--json", *flags).stdout)["answer"]


def test_scan_and_report_agree_whatever_buries_a_rule(lapse, tmp_path, monkeypatch):
    path = find_sample("buried-rule").path
    usual = answers(lapse, path)
    (tmp_path / "settings.toml").write_text("buried = 500000")
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))
    by_setting, by_flag = answers(lapse, path), answers(lapse, path, "--buried", "50k")

    assert usual == by_flag == (usual[1], usual[1])
    assert "buried" in usual[1]
    assert by_setting[0] == by_setting[1]
    assert "ignored" in by_setting[0]
    assert "buried under" in lapse(path.parent, "--buried", "50k").stdout


def test_scan_and_report_agree_on_suggested_rules(lapse, tmp_path):
    path = Talk().exchange("Never use a global lock in checkout.").compact("Work goes on.").exchange("Next.")
    path = path.save(tmp_path)

    scanned, reported = answers(lapse, path, "--suggest")

    assert scanned == reported != answers(lapse, path)[0]
    assert scanned.startswith("Suggested rule")
    assert lapse("scan", path, "--suggest").exit_code == lapse("report", path, "--suggest").exit_code


def test_a_scan_uses_the_judge_command_and_caches_no_stand_in(lapse, tmp_path):
    path = Talk().exchange(RULE).compact(RULE).exchange("Next.").save(tmp_path)
    (tmp_path / "lapse.yaml").write_text(LEDGER)
    reply = tmp_path / "replies/reply.txt"
    flags = ["--judge-cmd", shlex.join(["sh", "-c", f"cat {reply}"])]

    failed = lapse("scan", path, *flags)
    reply.parent.mkdir()
    reply.write_text('[{"rule": 1, "state": "dropped"}]')
    scanned, reported = answers(lapse, path, *flags)

    assert (failed.exit_code, "The text judge's verdicts stand" in failed.stderr) == (0, True)
    assert scanned == reported
    assert "dropped" in scanned


def test_a_judge_command_in_the_settings_is_not_run_on_every_session(lapse, tmp_path, monkeypatch):
    path = Talk().exchange(RULE).compact(RULE).exchange("Next.").save(tmp_path)
    (tmp_path / "lapse.yaml").write_text(LEDGER)
    (tmp_path / "settings.toml").write_text(f'judge_cmd = "touch {tmp_path}/asked"')
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))

    lapse("scan", path)
    assert not (tmp_path / "asked").exists()
    lapse("report", path)
    assert (tmp_path / "asked").exists()


@pytest.mark.parametrize("command", ["scan", "search Tidy", "search nowhere"])
def test_what_is_passed_over_is_counted_by_its_reason(lapse, tmp_path, command):
    claude(tmp_path, 1)
    for name in ("notes.txt", "old.jsonl.xz", "package.json", "agent-a.meta.json", ".git/config"):
        write_lines(tmp_path / name, [{"name": "Tidy"}])
    (tmp_path / "broken.jsonl").write_text("Dear diary")
    (tmp_path / "link").symlink_to(tmp_path)

    told = lapse(*command.split(), ".").stderr.splitlines()[-1]
    counts = json.loads(lapse(*command.split(), ".", "--json").stdout)["passed_over"]

    assert told == (
        "Passed over 5 files (1 unreadable, 1 in no known format, 2 not named like a transcript, "
        "1 kept beside a session by its agent) and 2 folders (1 behind a link, 1 of git, packages or caches)."
    )
    assert (counts["other_name"], counts["shut_folder"], sum(counts.values())) == (2, 0, 7)
