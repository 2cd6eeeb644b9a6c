import json

from tests.catalog.sessions import LEDGER, RULE, claude, writes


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
