import json

from tests.catalog.sessions import claude


def test_a_hit_is_something_found(lapse, tmp_path):
    session = claude(tmp_path, 1, "Find the \x1b[2J needle.")
    (tmp_path / "package.json").write_text('{"name": "needle"}')
    result = lapse("search", "needle", ".")
    assert (result.exit_code, result.stderr) == (
        1,
        "1 hit in 1 session\nPassed over 1 file (in no known format).\n",
    )
    assert result.stdout == f"{session.name}\n  turn 1, line 1, prompt: Find the ␛[2J needle.\n"
    assert lapse("search", "thimble", ".").exit_code == 0


def test_one_file_can_be_searched(lapse, tmp_path):
    session, _ = claude(tmp_path, 1, "A needle."), claude(tmp_path, 2, "A needle.")
    (match,) = json.loads(lapse("search", "needle", session, "--json").stdout)["matches"]
    assert (match["path"], match["turn"], match["kind"]) == (str(session), 1, "prompt")


def test_bad_input_is_refused(lapse, tmp_path):
    (tmp_path / "notes.txt").write_text("no transcript")
    for arguments in (("needle", "notes.txt"), ("needle", "gone"), (" ", ".")):
        assert lapse("search", *arguments).exit_code == 2


def test_words_rank_sessions_and_show_the_best_passage(lapse, tmp_path):
    typed = claude(tmp_path, 1, "Thread the needle with silk.")
    run = claude(tmp_path, 2, "Tidy the shop.", [("Bash", {"command": "ls silk needles"})])
    result = lapse("search", "--words", "silk needle", ".", "--by", "agent")
    assert result.exit_code == 1
    assert (
        result.stdout == f"Tidy the shop.\n  {run.name}\n  turn 1, line 2, tool call: Bash ls silk needles\n"
    )
    sessions = json.loads(lapse("search", "--words", "silk needle", ".", "--json").stdout)["sessions"]
    assert [each["path"] for each in sessions] == [str(typed), str(run)]
    assert lapse("search", "--words", "need", ".").exit_code == 0
    assert lapse("search", "--words", "?", ".").exit_code == 2
    assert lapse("search", "needle", ".", "--by", "user").stderr == "1 hit in 1 session\n"


def test_only_the_best_sessions_are_printed_unless_all_are_asked_for(lapse, tmp_path):
    for number in range(12):
        claude(tmp_path, number, "A needle.")
    best, everything = (lapse("search", "--words", "needle", ".", *more) for more in ((), ("--all",)))
    assert (best.stdout.count(".jsonl"), everything.stdout.count(".jsonl")) == (10, 12)
    assert "The best 10 of 12 sessions" in best.stderr
