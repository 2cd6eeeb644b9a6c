import json

import pytest

PATCH = "--- a/app/a.py\n+++ b/app/a.py\n@@\n import os\n+eval(x)  # \x1b[2J\n"


@pytest.fixture(autouse=True)
def ledger(tmp_path):
    path = tmp_path / "lapse.yaml"
    path.write_text("- {id: no-eval, text: Never eval, forbid: {code: eval}}\n- {id: kind, text: Be kind}")
    return path


def test_a_violation_is_shown_with_its_rule_and_line(lapse):
    result = lapse("check", stdin=PATCH)
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "✗ no-eval broken in app/a.py",
        "    rule   Never eval",
        "    patch  eval(x) # ␛[2J",
        "1 violation in 1 file.",
        "Not checked, as they forbid no code or paths: kind",
    ]


def test_json_from_a_file_and_a_named_ledger(lapse, ledger, tmp_path):
    (tmp_path / "p.diff").write_text(PATCH, encoding="utf-16")
    result = lapse("check", "p.diff", "--ledger", ledger.rename(tmp_path / "rules.yml"), "--json")
    assert [(v["rule"], v["path"]) for v in json.loads(result.stdout)["violations"]] == [
        ("no-eval", "app/a.py")
    ]


def test_prose_is_clean_but_says_that_it_held_no_patch(lapse):
    result = lapse("check", "-", stdin="I would never eval.")
    assert (result.exit_code, result.stderr) == (0, "No patch was found in the input.\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [(["gone.diff"], "gone.diff: no such file"), (["--ledger", "."], "is a directory"), ([], "is binary")],
)
def test_bad_input_gets_one_message(lapse, args, message):
    result = lapse("check", *args, stdin=b"\x7fELF\0\0")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_without_a_ledger_it_says_how_to_name_one(lapse, ledger):
    ledger.unlink()
    result = lapse("check", stdin=PATCH)
    assert result.exit_code == 2
    assert "--ledger" in result.stderr


@pytest.mark.parametrize("text", ["@@ -1 +1 @@\n+eval(x)\n", "```diff\n+eval(x)\n```", "1a2\n> eval(x)\n"])
def test_a_patch_that_cannot_be_read_is_not_called_clean(lapse, text):
    result = lapse("check", stdin=text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "not judged" in result.stderr


@pytest.mark.parametrize(
    "change", ["old mode 100644\nnew mode 100755", "index 1..2\nBinary files a/a and b/a differ"]
)
def test_a_change_without_lines_is_still_read(lapse, change):
    assert lapse("check", stdin=f"diff --git a/a b/a\n{change}\n").exit_code == 0


def test_a_lifted_rule_fails_no_patch(lapse, tmp_path):
    (tmp_path / "lapse.yaml").write_text(
        "rules: [{text: Leave it, forbid: {paths: [a.py]}, until: 2020-01-01}]"
    )
    assert lapse("check", stdin="--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n").exit_code == 0
