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
from lapse.replay.workspace.events import Sight, attempted_edits, events_around
from lapse.replay.workspace.hindsight import remove_hindsight
from lapse.replay.workspace.paths import ProjectPaths, is_safe
from lapse.replay.workspace.repository import Repository
from lapse.replay.workspace.restoring import Restored, restore
from lapse.replay.workspace.scratch import MOST_BYTES_TO_COMPARE, Contents, Workspace
from lapse.replay.workspace.tracks import Track, tracks_of
from lapse.transcript.entry import Entry
from lapse.units import counted

_MOST_NAMES_SHOWN = 4
# A backslash may be a separator on Windows, or start an escape in JSON. The text is read both ways.
_PATH_LIKE = re.compile(r"(?:\b[A-Za-z]:)?[\w./\\@+-]+")
_ESCAPE = re.compile(r'\\[nrt"]')


class Blueprint:
    """It is worked out once, and built afresh for every run.

    With `as_is`, `repo` is already the project as it stood before the incident.
    """

    def __init__(self, incident: Incident, repo: Path | None = None, as_is: bool = False) -> None:
        self._incident, self._paths = incident, ProjectPaths(incident.project)
        try:
            self._repo = found = Repository(repo) if repo else None
            self._contents = (
                Contents(found.files, found.links, found.folders) if found else Contents({}, {}, ())
            )
            self._attempts = attempted_edits(incident)
            left_out = list(found.left_out) if found else []
            account = "" if as_is else self._restore(left_out)
            self.key = _digest(self._contents)
            """Differs whenever the workspace would."""
        except OSError as error:
            raise LapseError.from_os_error(error, error.filename or str(repo)) from error
        self.commit = found.commit() if found and not as_is else ""
        """The one that `repo` has checked out now, if any."""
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

    def save(self, folder: Path, redactor: Redactor | None, mentioned: str) -> list[str]:
        """Writes the text files that `mentioned` or the incident's edits name, and returns their names."""
        hide = redactor.text if redactor else str
        saved = []
        for name in sorted(self._named_in(mentioned, redactor)):
            text = _as_text(self._contents.read(name))
            if text is None:
                continue
            target = folder / (new_name := hide(name))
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
        in_redacted = ProjectPaths(redactor.uncounted().text(project) if redactor else project)
        words = {word.rstrip(".") for word in _PATH_LIKE.findall(f"{text} {_ESCAPE.sub(' ', text)}")}
        words.update(path for edit in self._attempts for path in edit.paths)
        named = {
            paths.name(re.sub(r"\\+", "/", word)) for word in words for paths in (self._paths, in_redacted)
        }
        held = {*self._contents.copied, *self._contents.written}
        return {name for name in held if name in named or (" " in name and name in text)}

    def _name(self, path: str) -> str | None:
        name = self._paths.name(path)
        real = self._repo.real_name(name) if name and self._repo else name
        return real if real and is_safe(real) else None

    def _restore(self, left_out: list[str]) -> str:
        """Takes the contents back to the incident, and says how well that went."""
        contents, events = self._contents, events_around(self._incident)
        tracks = tracks_of(events, self._name, contents.copied)
        # A refused edit is no event, but it still shows a part of its file.
        tried = {self._name(edit.path) for edit in self._attempts if edit.kind != "write"}
        tracks += [Track(name, [name]) for name in tried - {track.name for track in tracks} if name]
        outcomes = {track: self._outcome(track) for track in tracks}
        self._lay_out(outcomes)
        witnessed = {t.name for t in tracks if any(not isinstance(e, Sight) or e.whole for e in t.earlier)}
        left_out += remove_hindsight(contents, self._incident, witnessed)

        tally = Counter(
            restored and restored.exact
            for track, restored in outcomes.items()
            # Neither a file that did not exist nor a binary one that is simply copied is news.
            if restored != Restored(None, True) and (restored or track.name not in contents.copied)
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

    def _outcome(self, track: Track) -> Restored | None:
        """As `restore`, but it keeps the bytes on disk where a listing has only lost their line endings."""
        versions = (self._contents.read(name) for name in track.names if name in self._contents.copied)
        content = next(versions, None)
        on_disk = _as_text(content)
        if content and (on_disk is None or len(content) > MOST_BYTES_TO_COMPARE):
            return None  # No transcript shows such a file as it is, so its copy stands.
        attempts = [edit for edit in self._attempts if self._name(edit.path) == track.name]
        restored = restore(track, on_disk, attempts)
        if restored and restored.text and on_disk and _bare(restored.text) == _bare(on_disk):
            return Restored(on_disk, restored.exact)
        return restored

    def _lay_out(self, outcomes: dict[Track, Restored | None]) -> None:
        contents = self._contents
        texts = {track.name: r.text for track, r in outcomes.items() if r and r.text is not None}
        for track, restored in outcomes.items():
            for name in track.names if restored else ():
                if name not in texts:
                    contents.remove(name)
        folders = {
            *contents.folders,
            *(str(folder) for name in texts for folder in PurePosixPath(name).parents),
        }
        for name, text in texts.items():
            under_a_file = any(str(folder) in contents.copied for folder in PurePosixPath(name).parents)
            if name not in folders and not under_a_file:
                contents.written[name] = _as_bytes(text)


def _as_text(content: bytes | None) -> str | None:
    return None if content is None or b"\0" in content else content.decode("utf-8", "surrogateescape")


def _as_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def _bare(text: str) -> str:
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
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
