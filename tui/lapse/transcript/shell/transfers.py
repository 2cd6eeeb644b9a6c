"""The programs that make, move, copy, download or unpack files."""

import posixpath
import re
from collections.abc import Collection

from msgspec.structs import replace

from lapse.transcript.actions import Hunk
from lapse.transcript.shell.invocation import Invocation
from lapse.transcript.shell.syntax import Word

_INTO = ("-t", "--target-directory")
_REMOTE = re.compile(r"[^/:]{2,}:")
_CURL_VALUES = ("-o", "--output", "--output-dir", "-H", "-X", "-d", "-u", "-A", "-F", "-w")


def move(run: Invocation) -> None:
    for source, target in _pairs(run):
        run.edit(source, "move", to=target)
        _carry(run, source, target)


def copy(run: Invocation) -> None:
    for source, target in _pairs(run, ("-m", "-o", "-g")):
        run.read(source)
        run.edit(target, "write")
        _carry(run, source, target)


def mkdir(run: Invocation) -> None:
    for folder in run.arguments(("-m", "--mode")).operands:
        make_folder(run, folder)


def make_folder(run: Invocation, folder: Word) -> None:
    # As a change inside it, so that making `src` does not break a rule about `src/generated/`.
    run.edit(replace(folder, text=posixpath.join(folder.text, "*")), "write")


def link(run: Invocation) -> None:
    for _, target in _pairs(run):
        run.edit(target, "write")


def sync(run: Invocation) -> None:
    given = run.arguments(("-e", "--exclude", "--include", "--filter"))
    if given.has("-n", "--dry-run"):
        return
    *sources, target = given.operands or [Word("")]
    for source in sources:
        if not _REMOTE.match(source.text):
            run.read(source)
        if _REMOTE.match(target.text):
            continue
        if source.text.endswith("/"):  # The folder's contents, whatever they are.
            _fill(run, target)
        else:
            run.edit(_inside(target, source) if _is_folder(target, sources) else target, "write")


def curl(run: Invocation) -> None:
    given = run.arguments(_CURL_VALUES)
    folder = next(iter(given.values("--output-dir")), Word(""))
    for file in given.values("-o", "--output"):
        run.edit(replace(file, text=posixpath.join(folder.text, file.text)), "write")
    if given.has("-O", "--remote-name"):
        for address in given.operands:
            run.edit(_inside(folder, address), "write")


def wget(run: Invocation) -> None:
    given = run.arguments(("-O", "--output-document", "-P", "--directory-prefix"))
    folder = next(iter(given.values("-P", "--directory-prefix")), Word(""))
    named = given.values("-O", "--output-document")
    if given.has("--spider"):  # It only checks that the address answers.
        return
    for file in named or [_inside(folder, url) for url in given.operands]:
        run.edit(file, "write")


def tar(run: Invocation) -> None:
    if run.words and run.words[0].text.isalpha():  # `tar xf` is `tar -xf`.
        run.words = [Word(f"-{run.words[0].text}"), *run.words[1:]]
    given = run.arguments(("-f", "--file", "-C", "--directory"))
    if given.has("-x", "--extract") and not given.has("-O"):
        _fill(run, *given.values("-C", "--directory"))
    elif given.has("-c", "--create"):
        for archive in given.values("-f", "--file"):
            run.edit(archive, "write")


def unzip(run: Invocation) -> None:
    given = run.arguments(("-d",))
    if not given.has("-l", "-p", "-t"):
        _fill(run, *given.values("-d"))


def _fill(run: Invocation, *folders: Word) -> None:
    """Records that files which the command does not name go into these folders."""
    run.unread = True
    for folder in folders:
        run.edit(replace(folder, text=posixpath.join(folder.text, "*")), "write")


def _carry(run: Invocation, source: Word, target: Word) -> None:
    """Records that code which the command line drafted in one file is added to the one that it ends up in."""
    origin, path = run.path(source) or "", run.path(target) or ""
    content = run.content(source)
    if content:
        run.edit(target, "modify", (Hunk("", content.text),))
        if path:
            run.written[path] = content
    else:
        run.unread |= origin.startswith("/tmp/") and not path.startswith("/tmp/")


def _pairs(run: Invocation, valued: Collection[str] = ()) -> list[tuple[Word, Word]]:
    """Returns each source of `cp`, `mv` or `ln`, with the path that it gets."""
    given = run.arguments((*_INTO, *valued))
    folders = given.values(*_INTO)
    *sources, target = given.operands + folders[:1] or [Word("")]
    if folders or _is_folder(target, sources):
        return [(source, _inside(target, source)) for source in sources]
    return [(source, target) for source in sources]


def _is_folder(target: Word, sources: list[Word]) -> bool:
    return len(sources) > 1 or target.text.endswith(("/", "."))


def _inside(folder: Word, file: Word) -> Word:
    name = posixpath.basename(file.text.rstrip("/"))
    glob = folder.glob or file.glob
    if file.varies:
        name, glob = "*", True
    return replace(folder, text=posixpath.join(folder.text, name), glob=glob)
