import json

import pytest
from click.testing import CliRunner

from lapse.cli import main
from tests.talk import PROJECT, Talk


@pytest.fixture
def changes(tmp_path):
    talk = Talk().user("Ship it.").write("src/cart.py", "total = 1\x1b[2J\n").write("README.md", "Shop\n")
    talk.call("Bash", "[main 1a2b3c4] Add the cart", command="git commit -am 'Add the cart'")
    path = talk.call("Bash", command='rm "$OLD"').save(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(main, ["changes", str(path), *arguments], catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    return run


def test_it_lists_files_commits_and_what_it_could_not_read(changes):
    lines = [" ".join(line.split()) for line in changes().splitlines()]

    assert lines[:2] == ["2 files +2 · 1 commit", "There may be more: 1 command could not be read."]
    assert {"src/cart.py 1 edit +1", "commit 1a2b3c4 Add the cart · turn 3", 'turn 4: rm "$OLD"'} <= set(
        lines
    )


def test_a_glob_picks_the_files_whose_diffs_are_shown(changes):
    shown = changes("*.py", "--diff")

    assert "@@ turn 1: wrote\n+total = 1␛[2J\n" in shown
    assert "README" not in shown
    assert changes(f"{PROJECT}/src/cart.py", "--diff") == shown
    assert changes("*.rs").startswith("No changed file matches *.rs.")


def test_json_has_the_place_of_each_edit_and_commit(changes):
    result = json.loads(changes("--json", "--diff"))

    (edit,) = result["files"][0]["edits"]
    assert (edit["thread"], edit["turn"], edit["line"], edit["diff"]) == ("main", 2, 4, "@@\n+Shop")
    assert [(c["hash"], c["branch"], c["outcome"]) for c in result["commits"]] == [
        ("1a2b3c4", "main", "done")
    ]
    assert [each["turn"] for each in result["unread"]] == [4]
