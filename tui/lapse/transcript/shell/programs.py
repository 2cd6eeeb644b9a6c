"""What the common programs do to files, read from their arguments."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from posixpath import basename

from msgspec.structs import replace

from lapse.transcript.actions import Hunk
from lapse.transcript.patches import edits_in_patch
from lapse.transcript.shell import transfers, windows
from lapse.transcript.shell.invocation import Invocation, split_arguments
from lapse.transcript.shell.syntax import Word, unescaped

Program = Callable[[Invocation], None]

_PLACEHOLDER = re.compile(r"%%|%[-\d.]{0,9}[sbd]")
_MESSAGES = ("-m", "--message", "--title", "--body", "--notes")
_SEARCH_OPTIONS = ("-e", "--regexp", "-f", "-m", "-A", "-B", "-C", "-g", "--glob", "-t", "--type")
_HISTORY_SEARCHES = ("--grep", "-S", "-G")
GIT_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree")
_IN_PLACE = re.compile(r"-[\dEalnprsuwz]*i(?:\W|$)|-pi|--in-place")
_NO_BRANCH = re.compile(r"(?:^\.|/|\.[A-Za-z]{2,4})$")
_SEARCH_FILTERS = ("--include", "--exclude", "--exclude-dir")
_SCRIPT_WRITES = re.compile(
    r"""(?:open\b[^\n]{0,200}?[,=]|\.open\()\s{0,9}['"](?:[wax][bt+]{0,2}|r[bt]?\+|>[^'"\n]{0,200})['"]
    | \b(?:write_text|write_bytes|(?:write|append|copy)File|createWriteStream|file_put_contents|inplace)
    | \b(?:unlink|rmtree|rename|rmSync|shutil\.(?:copy|move)|os\.(?:remove|replace)|(?:File|Bun)\.write)""",
    re.VERBOSE,
)
_SED_ADDRESS = r"(?:[\d$]++|/(?:[^/\\\n]|\\.)*+/I?)"
_SED_COMMAND = re.compile(
    rf"""[\s;{{}}]*+ (?:{_SED_ADDRESS}(?:[,~]\+?{_SED_ADDRESS})?)? [\s!]*+
    (?: s(?P<mark>[^\w\s\\]) (?P<old>(?:\\.|(?!(?P=mark)).)*+) (?P=mark)
            (?P<new>(?:\\.|(?!(?P=mark)).)*+) (?P=mark) (?P<flags>\w*+)
      | [aic] [ \t]*+ (?:\\\n?)? (?P<inserted>(?:\\.|[^\n])*+)
      | [dDpPnNgGhHxq{{] | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED_MARK = re.compile(r"\\([^\w\\])")


def _echo(run: Invocation) -> None:
    words, escapes = run.words, False
    if words and re.fullmatch("-[neE]+", words[0].text):
        words, escapes = words[1:], "e" in words[0].text
    text = " ".join(word.text for word in words)
    if escapes:
        text = unescaped(text)
    _print(run, words, text + "\n")


def _printf(run: Invocation) -> None:
    words = split_arguments(run.words, (), stop_at_operand=True).operands
    template, *values = [word.text for word in words] or [""]
    rest = iter(values)
    text = _PLACEHOLDER.sub(lambda found: "%" if found[0] == "%%" else next(rest, ""), unescaped(template))
    # The format is used again for the values that are left, and most often ends a line.
    _print(run, words, text + "".join(f"{value}\n" for value in rest))


def _print(run: Invocation, words: Sequence[Word], text: str) -> None:
    run.stdout = Word(text)
    if words:
        run.stdout = Word(text, words[0].start, words[-1].end)
    run.prose += [word for word in words if not word.varies]


def _phrases(words: Sequence[Word]) -> list[Word]:
    """Returns the words that are only text: they hold a space, and no variable."""
    return [word for word in words if " " in word.text and not word.varies]


def _cat(run: Invocation) -> None:
    files = run.arguments().operands
    for file in files:
        run.read(file)
    if not files or any(file.text == "-" for file in files):
        run.stdout = run.stdin
    elif len(files) == 1:
        run.stdout = run.content(files[0])


def _head(run: Invocation) -> None:
    for file in run.arguments(("-n", "-c", "--lines", "--bytes")).operands:
        run.read(file, whole=False)


def _source(run: Invocation) -> None:
    for file in run.words[:1]:
        run.read(file)


def _grep(run: Invocation) -> None:
    given = run.arguments(_SEARCH_OPTIONS + _SEARCH_FILTERS)
    first_file = 0 if given.has("-e", "--regexp", "-f", "--files") else 1
    run.prose += _phrases(given.values("-e", "--regexp") + given.operands[:first_file])
    if given.has("--files"):  # It lists names, and reads nothing.
        return
    for file in given.operands[first_file:]:
        run.read(file, whole=False)


def _awk(run: Invocation) -> None:
    given = run.arguments(("-F", "-v", "-f", "-i"))
    files = given.operands
    if not given.has("-f"):
        files = files[1:]  # The first is the script.
    for file in files:
        run.read(file, whole=False)
    run.unread |= given.has("-i")


def _tee(run: Invocation) -> None:
    given = run.arguments()
    for file in given.operands:
        run.write(file, run.stdin, append=given.has("-a", "--append"))
    run.stdout = run.stdin


def _sed(run: Invocation) -> None:
    # `-i.bak` carries its suffix, and BSD's `-i ''` puts it in a word of its own.
    run.words = [Word("-i") if word.text.startswith("-i") else word for word in run.words if word.text]
    given = run.arguments(("-e", "--expression", "-f", "--file"))
    scripts, files = given.values("-e", "--expression"), given.operands
    from_file = given.has("-f", "--file")
    if not scripts and not from_file:
        scripts, files = files[:1], files[1:]
    if given.has("-i", "--in-place"):
        run.unread |= from_file
        _substitute(run, scripts, files)
    else:
        for file in files:
            run.read(file, whole=False)


def _perl(run: Invocation) -> None:
    in_place = [re.match(r"-[\dalnpw]*i", word.text) for word in run.words]
    if not any(in_place):
        _interpreter(run)
        return
    run.words = [word for word, switch in zip(run.words, in_place, strict=True) if not switch]
    given = run.arguments(("-e", "-E"))
    run.unread |= not given.has("-e", "-E")
    _substitute(run, given.values("-e", "-E"), given.operands)


def _substitute(run: Invocation, scripts: list[Word], files: list[Word]) -> None:
    hunks, understood = _script_hunks("\n".join(script.text for script in scripts))
    run.unread |= not understood or any(script.varies for script in scripts)
    run.prose += _phrases(scripts)
    shared = tuple(hunks)
    for file in files:
        run.edit(file, "modify", shared)


def _interpreter(run: Invocation) -> None:
    """Marks a run as unread if its script may write files."""
    # A script in a file is an ordinary program. Only one that the command spells out is looked at.
    scripts = [*run.words, run.stdin or Word("")]
    # Each is taken out once read, so that running it many times costs no more.
    for word in run.words:
        path = run.path(word) or ""
        if path in run.written:
            scripts.append(run.written.pop(path))
    run.unread |= any(_SCRIPT_WRITES.search(script.text) for script in scripts)


def _remove(run: Invocation) -> None:
    for file in run.arguments().operands:
        run.edit(file, "delete")


def _touch(run: Invocation) -> None:
    for file in run.arguments(("-d", "-t", "-r", "-s", "--size")).operands:
        run.edit(file, "modify")


def _chmod(run: Invocation) -> None:
    # The first word that is no long or capital option is the mode or the owner, even if it is `-x`.
    for file in [word for word in run.words if not re.match("-[-A-Z]", word.text)][1:]:
        run.edit(file, "modify")


def _patch(run: Invocation) -> None:
    given = run.arguments(("-p", "-d", "-i"))
    if given.has("--dry-run", "--check", "--stat", "--numstat", "--cached"):
        return
    edits = []
    # A patch in reverse, or for another folder, does not do what it says.
    if run.stdin and not given.has("-R", "--reverse", "-d"):
        edits = edits_in_patch(run.stdin.text)
    run.unread |= not edits
    for edit in edits:
        run.edit(Word(edit.path), edit.kind, edit.hunks, Word(edit.moved_to) if edit.moved_to else None)


def _find(run: Invocation) -> None:
    words = [word.text for word in run.words]
    run_by_find = {basename(word) for before, word in pairwise(words) if before.startswith("-exec")}
    in_place = any(map(_IN_PLACE.match, words))
    run.unread |= "-delete" in words or any(
        in_place if name in ("sed", "perl") else name in WRITERS for name in run_by_find
    )


def _dd(run: Invocation) -> None:
    for word in run.words:
        if word.text.startswith("of="):
            run.edit(replace(word, text=word.text.removeprefix("of=")), "write")


def _git(run: Invocation) -> None:
    given = split_arguments(run.words, GIT_OPTIONS, stop_at_operand=True)
    verb, *words = given.operands or [Word("")]
    inner = replace(run, words=words)  # Shares the lists that record what is done.
    if given.options and given.operands:
        run.subcommand = verb
    for folder in given.values("-C"):
        inner.folder = inner.path(folder)
    if verb.text in ("commit", "tag", "merge", "stash", "notes"):
        _messages(inner)
    elif verb.text == "grep":
        _grep(inner)
    elif verb.text in ("log", "show", "rev-list"):
        run.prose += inner.arguments(_HISTORY_SEARCHES).values(*_HISTORY_SEARCHES)
    elif verb.text in _GIT and not inner.arguments().has("--cached", "--dry-run", "-n"):
        _GIT[verb.text](inner)
    run.unread |= inner.unread


def _messages(run: Invocation) -> None:
    run.prose += [word for word in run.arguments(_MESSAGES).values(*_MESSAGES) if not word.runs]


def _checkout(run: Invocation) -> None:
    """Records the files that `git checkout` reverts. A lone name is a branch, unless it looks like a file."""
    words, given = [word.text for word in run.words], run.arguments()
    if "--" in words:
        _revert(run, run.words[words.index("--") + 1 :])
    elif not given.has("-b", "-B", "--orphan"):
        names = given.operands
        is_file = given.has("--ours", "--theirs") or (names and _NO_BRANCH.search(names[0].text))
        if not is_file:
            names = names[1:]
        _revert(run, names)


def _clean(run: Invocation) -> None:
    _revert(run, run.arguments(("-e", "--exclude")).operands or [Word(".")])


def _revert(run: Invocation, files: list[Word]) -> None:
    for file in files:
        run.edit(file, "modify")
        run.unread |= run.path(file) == "."  # Only Git knows which files that changes.


def _reset(run: Invocation) -> None:
    if run.arguments().has("--hard", "--merge", "--keep"):
        _undo(run)


def _undo(run: Invocation) -> None:
    _revert(run, [Word(".")])


def _restore(run: Invocation) -> None:
    given = run.arguments(("-s", "--source"))
    if given.has("-W", "--worktree") or not given.has("-S", "--staged"):
        _revert(run, given.operands)


def _table(*rows: tuple[Program, str]) -> dict[str, Program]:
    return {name: program for program, names in rows for name in names.split()}


_GIT = _table(
    (_remove, "rm"),
    (transfers.move, "mv"),
    (_patch, "apply am"),
    (_clean, "clean"),
    (_checkout, "checkout"),
    (_restore, "restore"),
    (_reset, "reset"),
    (_undo, "revert"),
)
GIT_WRITERS = frozenset(_GIT)
WRITERS = _table(
    (_tee, "tee"),
    (_sed, "sed gsed"),
    (_perl, "perl"),
    (_awk, "awk gawk"),
    (_interpreter, "python node ruby php bun deno"),
    (_remove, "rm rmdir unlink"),
    (_touch, "touch truncate"),
    (_chmod, "chmod chown"),
    (transfers.move, "mv"),
    (transfers.copy, "cp install"),
    (transfers.link, "ln"),
    (transfers.mkdir, "mkdir"),
    (transfers.sync, "rsync scp"),
    (transfers.curl, "curl"),
    (transfers.wget, "wget"),
    (transfers.tar, "tar"),
    (transfers.unzip, "unzip"),
    (_patch, "patch"),
    (_find, "find"),
    (_dd, "dd"),
)
PROGRAMS = (
    windows.COMMANDS
    | WRITERS
    | _table(
        (_echo, "echo"),
        (_printf, "printf"),
        (_cat, "cat less more nl bat base64 xxd strings diff"),
        (_head, "head tail"),
        (_source, "source ."),
        (_grep, "grep egrep fgrep rg jq"),
        (_git, "git"),
        (_messages, "gh glab hg jj"),
    )
)


def _script_hunks(script: str) -> tuple[list[Hunk], bool]:
    """Returns the replacements and insertions of a sed or perl script, and whether all of it was read."""
    hunks: list[Hunk] = []
    at = 0
    while at < len(script):
        command = _SED_COMMAND.match(script, at)
        if not command:
            return hunks, False
        if command["mark"]:
            hunks.append(Hunk(_sed_text(command["old"]), _sed_text(command["new"]), "g" in command["flags"]))
        elif command["inserted"]:
            hunks.append(Hunk("", _sed_text(command["inserted"])))
        at = command.end()
    return hunks, True


def _sed_text(text: str) -> str:
    return unescaped(_ESCAPED_MARK.sub(r"\1", text))
