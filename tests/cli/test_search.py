import json

from tests.catalog.sessions import claude


def test_a_hit_is_something_found(lapse, tmp_path):
    session = claude(tmp_path, 1, "Find the \x1b[2J needle.")
    (tmp_path / "package.json").write_text('{"name": "needle"}')
    result = lapse("search", "needle", ".")
    assert (result.exit_code, result.stderr) == (1, "1 hit in 1 session\n")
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
