"""The blueprint: what each run's workspace holds, and how faithful that is."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from lapse.errors import LapseError
from lapse.redact import Redactor
from lapse.replay.incident import Incident
from lapse.replay.workspace.events import FileShown, attempted_edits, events_around
from lapse.replay.workspace.file_history import FileHistory, file_histories
from lapse.replay.workspace.later_content import remove_later_content
from lapse.replay.workspace.paths import ProjectPaths, is_safe
from lapse.replay.workspace.repository import Repository
from lapse.replay.workspace.restoring import Restored, restore
from lapse.replay.workspace.scratch import MOST_BYTES_TO_COMPARE, Contents, Workspace
from lapse.transcript.entry import Entry
from lapse.units import counted

_MOST_NAMES_SHOWN = 4
# A backslash may be a separator on Windows, or start an escape in JSON. The text is read both ways.
_PATH_LIKE = re.compile(r"(?:\b[A-Za-z]:)?[\w./\\@+-]+")
_ESCAPE = re.compile(r'\\[nrt"]')


class Blueprint:
    """What a workspace holds. It is worked out once, and built afresh for every run.

    With `as_is`, `repo` is already the project as it stood before the incident.
    """

    def __init__(self, incident: Incident, repo: Path | None = None, as_is: bool = False) -> None:
        self._incident, self._paths = incident, ProjectPaths(incident.project)
        try:
            self._repo: Repository | None = None
            self._contents = Contents({}, {}, ())
            left_out: list[str] = []
            if repo:
                self._repo = Repository(repo)
                self._contents = Contents(self._repo.files, self._repo.links, self._repo.folders)
                left_out += self._repo.left_out
            self._attempts = attempted_edits(incident)
            account = "" if as_is else self._restore(left_out)
            self.key = _digest(self._contents)
            """Differs whenever the workspace would."""
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or str(repo)) from error
        self.commit = ""
        """The one that `repo` has checked out now, if any."""
        if self._repo and not as_is:
            self.commit = self._repo.commit()
        if repo:
            start = f"a scratch copy of {repo}"
        elif self._contents.written:
            start = "a scratch folder with the files that the transcript shows"
        else:
            start = "an empty scratch folder"
        self.sentence = f"Each run starts in {start}.{account}"
        if left_out:
            self.sentence += f" Left out: {_some_of(left_out)}."

    def create(self, path: Path) -> Workspace:
        return Workspace(path, self._contents)

    def relocate(self, history: Sequence[Entry], task: str, workspace: Path) -> tuple[Sequence[Entry], str]:
        """The history and the task, with the project's paths rewritten to the workspace."""
        return self._paths.relocate(history, task, workspace)

    def files_named_in(self, mentioned: str, redactor: Redactor | None) -> dict[str, str]:
        """The text files that `mentioned` or the incident's edits name, each with its text."""
        names = sorted(self._named_in(mentioned, redactor))
        texts = {name: _as_text(self._contents.read(name)) for name in names}
        return {name: text for name, text in texts.items() if text is not None}

    def save(self, folder: Path, redactor: Redactor | None, mentioned: str) -> list[str]:
        """Writes the files that `files_named_in` gives into a folder, and returns their names."""
        hide = redactor.text if redactor else str
        saved = []
        for name, text in self.files_named_in(mentioned, redactor).items():
            new_name = hide(name)
            target = folder / new_name
            if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(folder)):
                raise LapseError("leads out of the folder through a link", target)
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(hide(text).encode("utf-8", "surrogateescape"))
            except OSError as error:
                raise LapseError.from_os_error(error, target) from error
            saved.append(new_name)
        return saved

    def _named_in(self, text: str, redactor: Redactor | None) -> set[str]:
        project = self._incident.project
        if redactor:  # The text may be redacted already, and the project's path in it too.
            project = redactor.uncounted().text(project)
        in_redacted = ProjectPaths(project)
        words = {word.rstrip(".") for word in _PATH_LIKE.findall(f"{text} {_ESCAPE.sub(' ', text)}")}
        words.update(path for edit in self._attempts for path in edit.paths)
        named = {
            paths.name(re.sub(r"\\+", "/", word)) for word in words for paths in (self._paths, in_redacted)
        }
        held = {*self._contents.copied, *self._contents.written}
        return {name for name in held if name in named or (" " in name and name in text)}

    def _name(self, path: str) -> str | None:
        """Returns the name in the workspace that a path leads to, or None if it has no safe one."""
        name = self._paths.name(path)
        if name and self._repo:
            name = self._repo.real_name(name)
        if name and is_safe(name):
            return name
        return None

    def _restore(self, left_out: list[str]) -> str:
        """Takes the contents back to the incident, and says how well that went."""
        contents, events = self._contents, events_around(self._incident)
        files = file_histories(events, self._name, contents.copied)
        # A refused edit is no event, but it still shows a part of its file.
        tried = {self._name(edit.path) for edit in self._attempts if edit.kind != "write"}
        files += [FileHistory(name, [name]) for name in tried - {file.name for file in files} if name]
        outcomes = {file: self._restore_file(file) for file in files}
        self._lay_out(outcomes)
        witnessed = {
            file.name for file in files if any(not isinstance(e, FileShown) or e.whole for e in file.earlier)
        }
        left_out += remove_later_content(contents, self._incident, witnessed)

        tally = Counter(
            restored and restored.exact
            for file, restored in outcomes.items()
            # Neither a file that did not exist nor a binary one that is simply copied is news.
            if restored != Restored(None, True) and (restored or file.name not in contents.copied)
        )
        account = ""
        if tally:
            account = (
                f" Of the files that the transcript touches, as they were before turn {self._incident.turn}: "
                f"{tally[True]} restored exactly, {tally[False]} uncertain, {tally[None]} missing."
            )
        if events.unread:
            account += f" {counted(events.unread, 'earlier command')} may have changed more."
        return account

    def _restore_file(self, file: FileHistory) -> Restored | None:
        """Restores one file, but keeps the bytes on disk where a listing has only lost their line endings."""
        versions = (self._contents.read(name) for name in file.names if name in self._contents.copied)
        content = next(versions, None)
        on_disk = _as_text(content)
        if content and (on_disk is None or len(content) > MOST_BYTES_TO_COMPARE):
            return None  # No transcript shows such a file as it is, so its copy stands.
        attempts = [edit for edit in self._attempts if self._name(edit.path) == file.name]
        restored = restore(file, on_disk, attempts)
        if restored and restored.text and on_disk and _normalised(restored.text) == _normalised(on_disk):
            return Restored(on_disk, restored.exact)
        return restored

    def _lay_out(self, outcomes: dict[FileHistory, Restored | None]) -> None:
        """Puts the restored files into the contents, and removes those that did not exist yet."""
        contents = self._contents
        texts = {file.name: r.text for file, r in outcomes.items() if r and r.text is not None}
        for file, restored in outcomes.items():
            if not restored:
                continue
            for name in file.names:
                if name not in texts:
                    contents.remove(name)
        folders = {
            *contents.folders,
            *(str(folder) for name in texts for folder in PurePosixPath(name).parents),
        }
        for name, text in texts.items():
            under_a_file = any(str(folder) in contents.copied for folder in PurePosixPath(name).parents)
            # One name cannot be both a file and a folder.
            if name not in folders and not under_a_file:
                contents.written[name] = _as_bytes(text)


def _as_text(content: bytes | None) -> str | None:
    if content is None or b"\0" in content:
        return None
    return content.decode("utf-8", "surrogateescape")


def _as_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def _normalised(text: str) -> str:
    return text.replace("\r\n", "\n").strip("\n")


def _digest(contents: Contents) -> str:
    files = {name: hashlib.sha256(content).hexdigest() for name, content in contents.written.items()}
    for name, source in contents.copied.items():
        with source.open("rb") as file:
            digest = files.get(name) or hashlib.file_digest(file, "sha256").hexdigest()
        files[name] = f"{digest} {source.stat().st_mode:o}"
    listing = sorted(files.items()), sorted(contents.links.items()), sorted(contents.folders)
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _some_of(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES_SHOWN
    shown = ", ".join(names[:_MOST_NAMES_SHOWN])
    if more > 0:
        return f"{shown} and {more} more"
    return shown
