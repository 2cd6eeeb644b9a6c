import pytest

from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.shell import Effects, effects_of, may_write, without_prose
from lapse.transcript.shell.syntax import LONGEST
from lapse.transcript.tools import actions_of

DIFF = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-old\n+new\n"
EDITS = {
    "cat > a.py <<'EOF'\nx = 1 > 0\nEOF\nls": ["write a.py x = 1 > 0"],
    "cat <<-EOF | sudo tee -a /etc/hosts >/dev/null\n\thost\n\tEOF": ["append /etc/hosts host"],
    'echo "a \\"b\\"" >> log 2>&1': ['append log a "b"'],
    r"printf '%s\n' one two >list": ["write list one two"],
    "pytest -q &> out.log": ["write out.log"],
    r"sed -i.bak -e 's|a|Lock\(\)|g' -e '3a import os' x.py": ["modify x.py Lock() import os"],
    "sed -i '' '/Lock/d' x.py": ["modify x.py"],
    "perl -pi -e 's/a/b/' x.py": ["modify x.py b"],
    "cd src && (cd lib; rm -f a) && touch ../b": ["delete src/lib/a", "modify b"],
    "mv a b lib/; cp c d": ["move a lib/a", "move b lib/b", "write d"],
    "git -C lib mv a b && git rm -r c && git checkout -- d": ["move lib/a lib/b", "delete c", "modify d"],
    f"cd lib && git apply <<'E'\n{DIFF}E": ["modify lib/x.py new"],
    "A=1 env B=2 timeout 5 bash -lc 'cd a && /bin/rm \"b c\"'": ["delete a/b c"],
    "if true; then x=$(rm a); fi # rm b": ["delete a"],
    "bash <<E\nrm a\nE": ["delete a"],
    "x=`rm a`; rm b": ["delete a", "delete b"],
    "git checkout HEAD a && git checkout b.py && git clean -fd c": ["modify a", "modify b.py", "modify c"],
    "rsync -a a lib/ && scp a host:b && install -m 644 a c": ["write lib/a", "write c"],
    "curl -sSo a http://x/y; curl -O http://x/b; wget -P lib http://x/c": [
        "write a",
        "write b",
        "write lib/c",
    ],
    "chmod -R -x a": ["modify a"],
    "echo x >/tmp/t; mv /tmp/t a": ["write /tmp/t x", "move /tmp/t a", "modify a x"],
    "echo x >t; echo y >>t; cat t >a": ["write t x", "append t y", "write a x y"],
    "mkdir -p -m 700 a/b": ["write a/b/*"],
    "env -C lib rm a > log": ["delete lib/a", "write log"],
    r"Remove-Item -Recurse -Force .\old\lib": ["delete old/lib"],
    "set-content -Path a.py -Value 'x = 1'": ["write a.py x = 1"],
    "Set-Location lib; Move-Item a -Destination b; Rename-Item c d": ["move lib/a lib/b", "move lib/c lib/d"],
    r'pwsh -NoProfile -Command "Remove-Item a, b"; cmd /c del /q lib\c': [
        "delete a",
        "delete b",
        "delete lib/c",
    ],
    "cd a; cd -; pushd b; popd; rm c": ["delete c"],
}


@pytest.mark.parametrize(("line", "expected"), EDITS.items())
def test_edits_are_read(line, expected):
    effects = effects_of(Command(line))
    edits = [action for action in effects.actions if isinstance(action, Edit)]
    assert [" ".join([edit.kind, *edit.paths, *edit.added_lines()]) for edit in edits] == expected
    assert may_write(Command(line))
    assert not effects.unread


@pytest.mark.parametrize(
    "line", ["head -n 5 .env", "grep -A 2 KEY .env | wc", "sed -n 1p .env", "wc <.env", "echo $(cat .env)"]
)
def test_reads_are_read_from_the_commands_folder(line):
    assert [(type(a), a.path) for a in effects_of(Command(line, "/app")).actions] == [(Read, "/app/.env")]


@pytest.mark.parametrize(
    "line",
    [
        "python3 -c \"open('a', 'w').write('x')\"",
        "uv run python - <<E\nPath('a').write_text('')\nE",
        "cat > /tmp/fix.py <<E\nos.remove('a')\nE\npython /tmp/fix.py",
        'rm "$file"',
        "cp $file lib/",
        "sed -i s/a/b/ *.py",
        "cd $DIR && touch a",
        "ls | xargs rm",
        "ls | xargs -I{} sh -c 'rm {}'",
        "find . -name x -delete",
        "find . -exec sed -Ei s/a/b/ {} +",
        "find . -exec /bin/rm {} +",
        "git apply fix.diff",
        "git clean -fd",
        "git reset --hard HEAD~1",
        "Get-ChildItem | Remove-Item",
        "powershell -EncodedCommand cgBtAA==",
        "[IO.File]::WriteAllText('a', 'x')",
        "tar xzf a.tgz",
        "rsync -a build/ .",
        "mv /tmp/draft a.py",
        "echo 'open > a",
    ],
)
def test_what_cannot_be_read_says_so(line):
    assert may_write(Command(line))
    assert effects_of(Command(line)).unread


@pytest.mark.parametrize(
    "line",
    [
        "python -m pytest -x tests/*.py 2>&1 | tail -5",
        "npm run build >/dev/null && make -j$(nproc)",
        "python -c \"print(open('a').read())\"",
        "git checkout main && git rm --cached a && git apply --check a.diff",
        "git commit -m \"$(cat <<'E'\nDon't rm a > b (yet)\nE\n)\"",
        "git checkout -b fix origin/main && git checkout release/1.2",
        "curl -s http://x | tar tz; wget -qO- http://x",
        "echo $((1 << 2)) >&2",
        "git reset --soft HEAD~1",
        "Remove-Item a -WhatIf; Get-ChildItem lib",
    ],
)
def test_ordinary_commands_change_nothing(line):
    assert effects_of(Command(line)) == Effects()


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("git commit -am 'Explain git push'", False),
        ("git commit -m \"$(cat <<'E'\ngit push\nE\n)\"", False),
        ("cat > a.md <<E\ngit push\nE", False),
        ("grep -r 'git push' docs", False),
        ("bash -c 'git commit -m \"git push\"'", False),
        ("ls # then git push é", False),
        ("echo git push", False),
        ('git log --grep="git push" -S "git push"', False),
        ("echo git push | sh", True),
        ("echo git push > a.sh; sh a.sh", True),
        ("echo `git push`", True),
        ("git commit -m x && git push", True),
        ('git commit -m "$(git push)"', True),
        ("cat <<E | sh\ngit push\nE", True),
        ("echo 'git push' | ssh build", True),
    ],
)
def test_prose_is_blanked_in_place(line, runs):
    spoken = without_prose(Command(line))
    assert ("git push" in spoken, len(spoken)) == (runs, len(line))


@pytest.mark.parametrize(
    "piece", ["(", '"$(', "`", "${", "<<a ", "eval ", "sudo ", "cd a;", "{", "\\", "$(("]
)
def test_endless_repeats_end(piece):
    line = piece * 20_000
    assert len(without_prose(Command(line))) == len(line)


def test_shells_within_shells_are_unread():
    assert effects_of(Command('sh -c "$(' * 25 + "rm a" + ')"' * 25)).unread


def test_a_search_tool_reads_the_file_or_folder_that_it_names():
    assert actions_of("Grep", {"pattern": "KEY", "path": "app"}) == (Read("app", whole=False, pattern="KEY"),)
    assert actions_of("Grep", {"pattern": "KEY"}) == ()


def test_a_line_past_the_limit_is_unread_and_can_still_be_searched():
    command = Command("rm a; " + "ls; " * LONGEST + "git push")
    assert effects_of(command) == Effects((Edit("a", "delete"),), unread=True)
    assert without_prose(command).endswith("git push")


def test_a_heredoc_does_not_count_towards_the_limit():
    effects = effects_of(Command("cat > a <<E\n" + "x\n" * LONGEST + "E\nrm b"))
    assert ([edit.path for edit in effects.actions], effects.unread) == (["a", "b"], False)
