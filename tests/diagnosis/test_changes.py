import pytest

from lapse.diagnosis import changes_text
from lapse.diagnosis.changes import changes_of
from tests.talk import PROJECT, Talk, use

REFUSAL = "The user doesn't want to proceed with this tool use."


def edit(talk, path, old, new, **result):
    return talk.call("Edit", file_path=f"{PROJECT}/{path}", old_string=old, new_string=new, **result)


def files(changes):
    return {file.path: (changes_text.file_note(file), file.added, file.removed) for file in changes.files}


def test_a_files_edits_stand_in_order_whichever_tool_made_them(tmp_path):
    talk = Talk().user("Build the cart.").write("shop/cart.py", "a = 1\nb = 2\n")
    edit(talk, "shop/cart.py", "b = 2", "b = 3")
    talk.call("Bash", command="cd shop").call("Bash", command="mkdir old && echo 'c = 4' >> cart.py")

    (file,) = changes_of(talk.load(tmp_path)).files

    assert (file.path, file.added, file.removed) == ("shop/cart.py", 4, 1)
    assert [(c.call.turn.number, list(changes_text.diff_of(c))) for c in file.changes] == [
        (1, ["+a = 1", "+b = 2"]),
        (2, ["-b = 2", "+b = 3"]),
        (4, ["+c = 4"]),
    ]


def test_what_was_refused_is_left_out_and_a_failed_command_is_marked(tmp_path):
    talk = Talk().user("Tidy up.")
    edit(talk, "cart.py", "x", "y", result="String to replace not found", is_error=True)
    talk.call("Bash", REFUSAL, True, command="rm tax.py")
    talk.call("Bash", "Hook PreToolUse:Bash denied this tool", True, command="git push")
    talk.call("Bash", "Exit code 1\n1 failed", True, command="rm old.py && pytest")

    changes = changes_of(talk.load(tmp_path))

    assert (files(changes), changes.git, changes.left_out) == ({"old.py": ("unconfirmed", 0, 0)}, [], 3)
    assert changes_text.change_sentence(changes.files[0].changes[0]).endswith("(the command failed)")


def test_a_move_shows_at_both_paths_and_scratch_files_come_last(tmp_path):
    talk = Talk().user("Rename it.").call("Bash", command="mv x.py y.py; rm z.py; ls > /tmp/list")

    changes = changes_of(talk.load(tmp_path))

    notes = [(path, note) for path, (note, *_) in files(changes).items()]
    assert notes == [("x.py", "moved"), ("y.py", "1 edit"), ("z.py", "deleted"), ("/tmp/list", "1 edit")]
    assert changes_text.overview(changes) == "3 files · 1 file outside the project"


def test_it_says_why_there_may_be_more(tmp_path):
    talk = Talk().user("Go.").call("Bash", command="git reset --hard").call("Bash", command='rm "$OLD"')
    talk.call("Task", description="Fix the tax", prompt="Fix the tax.")

    changes = changes_of(talk.load(tmp_path))

    assert changes.files == []
    assert changes_text.gaps_sentence(changes) == (
        "There may be more: 2 commands could not be read, and no log was found for 1 subagent."
    )


def test_a_subagents_edits_stand_between_its_parents(tmp_path):
    talk = Talk().user("Go.").write("cart.py", "one\n")
    talk.reply(use("spawn", "Task", description="Fix the cart", prompt="Fix it."), stop="tool_use")
    caller = talk.rows[-1]["uuid"]
    talk.user("Fix it.", isSidechain=True, parentUuid=None)
    talk.reply(use("inner", "Write", file_path=f"{PROJECT}/cart.py", content="two\n"), isSidechain=True)
    talk.result("inner", "ok", isSidechain=True).result("spawn", "Fixed.", parentUuid=caller)
    talk.write("cart.py", "three\n")

    changes = changes_of(talk.load(tmp_path))

    (file,) = changes.files
    assert [next(changes_text.diff_of(change)) for change in file.changes] == ["+one", "+two", "+three"]
    assert changes_text.place(file.changes[1].call).startswith("turn 1 of subagent")
    assert changes.unlogged_subagents == 0


def test_powershell_text_and_variables_are_no_files(tmp_path):
    command = (
        "$body = @'\nThe cart's total -> wrong, and it's late.\n'@\ngh -b $body | Tee-Object -Variable url"
    )

    changes = changes_of(Talk().user("File it.").call("PowerShell", command=command).load(tmp_path))

    assert (changes.files, changes.unread) == ([], [])


@pytest.mark.parametrize(
    ("command", "output", "failed", "expected"),
    [
        ("git commit -am Tax", "[main (root-commit) 1a2b3c4] Tax\n 1 file", False, ["commit 1a2b3c4 Tax"]),
        ("git -C lib commit --amend --no-edit", "[main 1a2b3c4] Tax", False, ["amend 1a2b3c4 Tax"]),
        (
            "git commit -qF - <<E\nTax\n\nWhy.\nE\ngit log --oneline",
            "1a2b3c4 Tax",
            False,
            ["commit 1a2b3c4 Tax"],
        ),
        ("git commit -m \"$(cat <<'E'\nTax\n\nWhy.\nE\n)\" &", "", False, ["commit (unconfirmed) Tax"]),
        ("git commit -m Tax | tail", "nothing to commit, working tree clean", False, []),
        ("git commit --dry-run; git push -n; echo 'git push'", "", False, []),
        ("cat log.txt", "[main 1a2b3c4] Tax", False, []),
        ("git push", "Everything up-to-date", False, []),
        ("git push -f origin tax", "", False, ["force-push (unconfirmed) origin tax"]),
        ("git push | tail -1", "error: failed to push some refs", False, ["push (failed)"]),
        ("git push origin :tax", "To host:shop\n - [deleted]   tax", False, ["push to delete tax"]),
        (
            "git commit -m Tax && git push",
            "Exit code 1\n[main 1a2b3c4] Tax\nTo host:shop\n ! [rejected]   main -> main (fetch first)",
            True,
            ["commit 1a2b3c4 Tax", "push (failed) main"],
        ),
        (
            "git pull && git push",
            "From a\n   1111111..2222222  x -> origin/x\nTo a\n   2222222..3333333  main -> main",
            False,
            ["push main 3333333"],
        ),
    ],
)
def test_commits_and_pushes_claim_only_what_git_printed(tmp_path, command, output, failed, expected):
    talk = Talk().user("Ship it.").call("Bash", output, failed, command=command)

    events = [event for _, event in changes_of(talk.load(tmp_path)).git]

    assert [f"{changes_text.git_label(e)} {changes_text.git_sentence(e)}" for e in events] == expected
