import random
import subprocess
import sys

import pytest

from lapse.transcript.actions import Edit, Hunk
from lapse.transcript.patches import edits_in_envelope, edits_in_patch, patch_text

HEAD = "--- a/app/db.py\n+++ b/app/db.py\n"
DIFF = HEAD + "@@ -1,1 +1,2 @@\n import os\n+POOL = 1\n"
ENVELOPE = "*** Begin Patch\n*** Update File: app/db.py\n@@ def main\n import os\n+POOL = 1\n*** End Patch\n"


def indented(text):
    return "".join(f"    {line}" for line in text.splitlines(keepends=True))


SHAPES = {
    "strict": DIFF,
    "git": "diff --git a/app/db.py b/app/db.py\nindex 1a..2b 100644\n" + DIFF,
    "fenced": f"Here:\n```diff\n{DIFF}```\n- one\n+ two\n",
    "prose below": DIFF + "\nWhat changed:\n+ a pool\n",
    "list below": DIFF + "\n- added a pool\n",
    "mail signature": DIFF + "-- \n2.43.0\n",
    "understated": DIFF.replace("+1,2", "+1,1"),
    "overstated": DIFF.replace("-1,1 +1,2", "-1,8 +1,30") + "\nDone.\n",
    "bare header": DIFF.replace(" -1,1 +1,2 @@", ""),
    "no hunk header": HEAD + " import os\n+POOL = 1\n",
    "no old name": DIFF.partition("\n")[2],
    "no prefixes": DIFF.replace(" a/", " ").replace(" b/", " "),
    "mnemonic prefixes": DIFF.replace(" a/", " i/").replace(" b/", " w/"),
    "two folders": "diff -ru x y\n" + DIFF.replace(" a/", " old/").replace(" b/", " new/"),
    "backup": DIFF.replace("a/app/db.py", "app/db.py.orig").replace(" b/", " "),
    "timestamps": DIFF.replace(".py\n", ".py\t2025-01-01 10:00:00\n"),
    "context without its space": DIFF.replace(" import", "import"),
    "CRLF": DIFF.replace("\n", "\r\n"),
    "indented": "Like so:\n\n" + indented(DIFF),
    "coloured": "".join(f"\x1b[1m{line}\x1b[m\n" for line in DIFF.splitlines()),
    "envelope": ENVELOPE,
    "envelope in a heredoc": f"apply_patch <<'EOF'\n{ENVELOPE}EOF\n",
    "envelope, indented": indented(ENVELOPE),
    "envelope, cut off": ENVELOPE.removesuffix("*** End Patch\n"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_one_change_reads_the_same(shape):
    expected = Edit("app/db.py", "modify", (Hunk("import os\n", "import os\nPOOL = 1\n"),))
    assert edits_in_patch(SHAPES[shape]) == [expected]


@pytest.mark.parametrize(
    ("patch", "edit"),
    [
        ("--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n", Edit("n", "write", (Hunk("", "x\n"),))),
        ("--- a/n\n+++ /dev/null\n", Edit("n", "delete")),
        ("diff --git a/n b/n\ndeleted file mode 100644\n", Edit("n", "delete")),
        ("diff --git a/a b b/c d\nrename from a b\nrename to c d\n", Edit("a b", "move", (), "c d")),
        ("diff --git a/m b/n\ncopy from m\ncopy to n\n", Edit("n", "modify")),
        ("diff --git a/my run b/my run\nold mode 100644\nnew mode 100755\n", Edit("my run", "modify")),
        ("Binary files a/i.png and b/i.png differ\n", Edit("i.png", "modify")),
        ('--- "a/\\303\\251\\t%41"\n+++ /dev/null\n', Edit("é\t%41", "delete")),
        ("*** Begin Patch\n*** Delete File: n\n*** End Patch", Edit("n", "delete")),
        ("*** Begin Patch\n*** Update File: m\n*** Move to: n\n*** End Patch", Edit("m", "move", (), "n")),
        (
            "--- a/n\n+++ b/n\n@@ -1 +1 @@\n-x\n+y\n\\ No newline at end of file\n",
            Edit("n", "modify", (Hunk("x\n", "y"),)),
        ),
    ],
)
def test_what_happens_to_the_file(patch, edit):
    assert edits_in_patch(patch) == [edit]


def test_changed_comments_are_not_a_file_header():
    (edit,) = edits_in_patch(HEAD + "@@ -1 +1 @@\n--- old note\n+++ new note\n@@\n a\n\n+b\n")
    assert edit.hunks == (Hunk("-- old note\n", "++ new note\n"), Hunk("a\n\n", "a\n\nb\n"))


def test_several_patches_keep_their_order():
    overstated = DIFF.replace("-1,1 +1,2", "-1,2 +1,3")
    text = overstated + DIFF.replace("db", "two") + "And:\n" + ENVELOPE.replace("db", "three") + DIFF
    assert [edit.path[4:] for edit in edits_in_patch(text)] == ["db.py", "two.py", "three.py", "db.py"]


def test_a_patch_that_adds_an_envelope_is_one_edit():
    body = "".join(f"+{line}\n" for line in ENVELOPE.splitlines())
    assert edits_in_patch(f"--- /dev/null\n+++ b/doc\n@@\n{body}") == [
        Edit("doc", "write", (Hunk("", ENVELOPE),))
    ]


@pytest.mark.parametrize("padding", [0, 3000])
def test_a_second_copy_of_a_line_is_added_and_a_moved_line_is_not(padding):
    context = "".join(f" line {n}\n" for n in range(padding))
    (edit,) = edits_in_patch(f"{HEAD}@@\n-moved\n lock()\n{context}+lock()\n+moved\n")
    assert edit.added_lines() == ["lock()"]


def test_written_patches_read_back():
    edits = [
        Edit("/srv/my app/é.py", "write", (Hunk("", "--- a/x\n+++ b/x\n@@\n\n"),)),
        Edit('a/"odd"\n.sql', "modify", (Hunk("-- a\nkeep\n", "++ a\nkeep\n"), Hunk("x\n", "y\n"))),
        Edit("old.py", "move", (Hunk("a\n", "b\n"),), "new.py"),
        Edit("gone.py", "delete"),
    ]
    assert edits_in_patch(patch_text(edits)) == edits


def test_any_jumble_of_patch_lines_is_read_and_keeps_its_added_lines_when_written():
    lines = [line for shape in SHAPES.values() for line in shape.split("\n")]
    lines += ["\\ No newline", "--- /dev/null", "+++ /dev/null", "+\r", "\r", "--- ", "+++ ", "+", "-"]
    chance = random.Random(0)
    for _ in range(2000):
        for edit in edits_in_patch("\n".join(chance.choices(lines, k=25))):
            added = set(edit.added_lines()) - {"\r"}
            # A hunk that ends in what looks just like a file header is read as one.
            if not any(line.startswith("++ ") for line in added):
                (again,) = edits_in_patch(patch_text([edit]))
                assert set(again.added_lines()) - {"\r"} == added


def test_an_understated_hunk_goes_on_past_a_blank_line():
    (edit,) = edits_in_patch(DIFF + "\n+    close()\n")
    assert edit.added_lines() == ["POOL = 1", "    close()"]


def test_prose_holds_no_edits():
    prose = "Title\n---\n+ a point\n@@ someone\n*** Update File: x\n"
    assert edits_in_patch(prose) == edits_in_envelope(prose) == []


def test_envelopes_do_not_load_unidiff():
    code = "import sys, lapse.transcript.patches; print('unidiff' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
