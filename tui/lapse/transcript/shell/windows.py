"""What PowerShell's and cmd's commands do to files. Their names and parameters ignore case."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from lapse.transcript.shell import transfers
from lapse.transcript.shell.invocation import Invocation
from lapse.transcript.shell.syntax import Word

FOLDER_CHANGES = {
    "set-location": "cd",
    "sl": "cd",
    "chdir": "cd",
    "push-location": "pushd",
    "pop-location": "popd",
}
INNER_SHELLS = frozenset({"powershell", "pwsh", "cmd"})

_PATHS = ("path", "literalpath", "filepath")
_VALUED = (
    *_PATHS, "destination", "destinationpath", "newname", "name", "value", "inputobject", "outfile",
    "pattern", "itemtype", "type", "encoding", "filter", "include", "exclude", "erroraction", "totalcount",
    "tail", "uri", "variable",
)  # fmt: skip
_CMD_SWITCH = re.compile(r"/[A-Za-z](?::\w+)?")
_CHANGES_SOMETHING = re.compile(
    r"(?:set|new|remove|move|copy|rename|clear|add|export|expand|compress)-\w*(?:item|content|file|csv|xml|archive|acl)"
    r"|invoke-expression|iex$|robocopy$|xcopy$|\[[\w.]*io\.\w+\]::(?!read|exists|get)"
)
WRITING_WORDS = frozenset({
    "item", "content", "out", "tee", "csv", "clixml", "archive", "acl", "expression", "outfile", "io", "del",
    "erase", "rd", "md", "ren", "move", "copy", "xcopy", "robocopy", "ri", "ni", "mi", "iex", *INNER_SHELLS,
})  # fmt: skip
"""A command line with none of these words has no command of this module that writes."""


def is_unread(program: str) -> bool:
    """Whether a command that has no reader here changes files all the same."""
    return _CHANGES_SOMETHING.match(program) is not None


def script_of(run: Invocation) -> Word | None:
    """Returns the commands that `powershell -Command` or `cmd /c` is given."""
    for position, word in enumerate(run.words):
        option, rest = word.text.lower(), run.words[position + 1 :]
        if option.startswith("-e") and "-encodedcommand".startswith(option):
            run.unread = True
        elif rest and (
            option in ("/c", "//c", "/k", "-c") or (len(option) > 3 and "-command".startswith(option))
        ):
            return Word(" ".join(each.text for each in rest), rest[0].start, rest[-1].end)
    return None


def _parameters(run: Invocation, *positions: str) -> dict[str, list[Word]]:
    """Returns the values by parameter. A word with no name before it takes the next free position."""
    found: dict[str, list[Word]] = {}
    words, last = iter(run.words), ""
    for word in words:
        name = ""
        if word.text.startswith("-"):
            name = next(
                (each for each in _VALUED if each.startswith(word.text[1:].lower()) and len(word.text) > 3),
                "",
            )
            if not name:
                found[word.text[1:].lower()] = []
                continue
            word = next(words, Word(""))
        elif _CMD_SWITCH.fullmatch(word.text):
            continue
        free = (each for each in positions if each not in found)
        name = "path" if name in _PATHS else name or last or next(free, positions[-1])
        parts = [word] if name == "value" else [replace(word, text=t) for t in word.text.split(",") if t]
        found.setdefault(name, []).extend(parts)
        last = name if word.text.endswith(",") else ""  # A list goes on in the next word.
    return found


def _targets(run: Invocation, given: dict[str, list[Word]]) -> list[Word]:
    if "whatif" in given or "variable" in given:  # `Tee-Object -Variable` writes no file.
        return []
    run.unread |= "path" not in given  # They come down the pipeline.
    return given.get("path", [])


def _remove(run: Invocation) -> None:
    for file in _targets(run, _parameters(run, "path")):
        run.edit(file, "delete")


def _write(run: Invocation, *, append: bool = False) -> None:
    given = _parameters(run, "path", "value")
    content = next(iter(given.get("value", given.get("inputobject", []))), run.stdin)
    for file in _targets(run, given):
        run.write(file, content, append=append or "append" in given)


def _new(run: Invocation) -> None:
    given = _parameters(run, "path")
    for name in given.get("name", []):
        given["path"] = [
            replace(name, text=f"{folder.text}/{name.text}") for folder in given.get("path", [Word(".")])
        ]
    is_folder = any(
        kind.text.lower().startswith("d") for kind in given.get("itemtype", given.get("type", []))
    )
    for path in _targets(run, given):
        if is_folder:
            transfers.make_folder(run, path)
        else:
            run.write(path, next(iter(given.get("value", [])), None), append=False)


def _transfer(act: Callable[[Invocation], None]) -> Callable[[Invocation], None]:
    def transfer(run: Invocation) -> None:
        given = _parameters(run, "path", "destination")
        run.words = [*_targets(run, given), *given.get("destination", [Word(".")])]
        act(run)

    return transfer


def _rename(run: Invocation) -> None:
    given = _parameters(run, "path", "newname")
    for file, name in zip(_targets(run, given), given.get("newname", []), strict=False):
        folder = re.sub(r"[^/\\]*$", "", file.text)
        run.edit(file, "move", to=replace(name, text=folder + name.text))


def _download(run: Invocation) -> None:
    for file in _parameters(run, "uri").get("outfile", []):
        run.edit(file, "write")


def _read(run: Invocation) -> None:
    for file in _parameters(run, "path").get("path", []):
        run.read(file, whole=False)


def _search(run: Invocation) -> None:
    for file in _parameters(run, "pattern", "path").get("path", []):
        run.read(file, whole=False)


COMMANDS: dict[str, Callable[[Invocation], None]] = {
    **dict.fromkeys(("remove-item", "ri", "del", "erase", "rd"), _remove),
    **dict.fromkeys(("set-content", "out-file", "clear-content", "tee-object", "export-csv"), _write),
    "add-content": lambda run: _write(run, append=True),
    **dict.fromkeys(("new-item", "ni"), _new),
    "md": transfers.mkdir,
    **dict.fromkeys(("move-item", "mi", "move"), _transfer(transfers.move)),
    **dict.fromkeys(("copy-item", "copy"), _transfer(transfers.copy)),
    **dict.fromkeys(("rename-item", "ren"), _rename),
    **dict.fromkeys(("invoke-webrequest", "invoke-restmethod", "iwr"), _download),
    **dict.fromkeys(("get-content", "gc", "type", "import-csv"), _read),
    **dict.fromkeys(("select-string", "sls", "findstr"), _search),
}
