"""Plans and makes the change to an agent's settings that installs or removes the guard."""

import sys
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path

import msgspec
from msgspec import Struct

from lapse.cache import digest
from lapse.errors import LapseError
from lapse.files import decode_text, locked, write_atomically
from lapse.guard import journal
from lapse.guard.protocol import MODULE, Hooks
from lapse.registry import Agent, all_agents


class Change(Struct, frozen=True):
    agent: Agent
    owner: Path
    """The project, or the home folder for a guard of all projects."""
    file: Path
    before: bytes | None
    after: bytes | None
    """None stands for no file."""
    ledger: str = ""

    @property
    def diff(self) -> str:
        before, after = (decode_text(each or b"").splitlines() for each in (self.before, self.after))
        return "\n".join(unified_diff(before, after, str(self.file), str(self.file), lineterm=""))

    def apply(self) -> None:
        if self.before == self.after:
            return
        receipt_file = journal.receipt_file(self.agent.name, self.owner, self.file)
        receipt = journal.read_receipt(receipt_file)
        new_folders = tuple(str(folder) for folder in self.file.parents if not folder.exists())
        with locked(self.file):
            if _content(self.file) != self.before:
                raise LapseError("it changed meanwhile, so nothing was written; try again", self.file)
            if self.after and MODULE in decode_text(self.after):
                self._keep_receipt(receipt_file, receipt, new_folders)
                write_atomically(self.file, self.after)
                return
            if self.after is None:
                _remove(self.file)
            else:
                write_atomically(self.file, self.after)
        _remove(receipt_file)
        if receipt is None:
            return
        for folder in receipt.new_folders:
            with suppress(OSError):  # Something else has come to live there.
                Path(folder).rmdir()

    def _keep_receipt(self, path: Path, old: journal.Receipt | None, new_folders: tuple[str, ...]) -> None:
        before = self.before
        if has_guard(self.file):  # An undo goes back to before the first install.
            before = plan_uninstall(self.agent, self.owner, self.file).after
            new_folders = old.new_folders if old else ()
        after = digest(decode_text(self.after or b""))
        receipt = journal.Receipt(
            file=str(self.file), before=before, after=after, new_folders=new_folders, ledger=self.ledger
        )
        write_atomically(path, msgspec.json.encode(receipt), private=True)


def agents_with_hooks() -> list[Agent]:
    return [agent for agent in all_agents() if agent.hooks]


def hooks_of(agent: Agent) -> Hooks:
    hooks: Hooks = agent.load(agent.hooks)
    return hooks


def hook_command(agent: Agent, ledger: Path | None, project: Path | None) -> list[str]:
    """Names this very Python, which need not be on PATH. With -E and -P, no project can shadow Lapse."""
    command = [sys.executable, "-E", "-P", "-m", MODULE, agent.name]
    if ledger and project:
        command += ["--ledger", str(ledger.absolute()), "--project", str(project.absolute())]
    return command


def plan_install(agent: Agent, ledger: Path | None, project: Path | None, to: Path | None = None) -> Change:
    """With no project, the guard is for all of them, and looks for the ledger above the agent's folder."""
    hooks = hooks_of(agent)
    file = (to or hooks.file(project)).absolute()
    before = _content(file)
    text = decode_text(before or b"")
    try:
        guarded = hooks.with_guard(text, hook_command(agent, ledger, project))
    except LapseError as error:
        raise LapseError(error.cause, file, error.line) from None
    after = before if guarded == text else guarded.encode()
    if ledger and project:
        return Change(agent, project, file, before, after, str(ledger.absolute()))
    return Change(agent, Path.home(), file, before, after)


def plan_uninstall(agent: Agent, owner: Path, file: Path) -> Change:
    file, before = file.absolute(), _content(file)
    text = decode_text(before or b"")
    if MODULE not in text:
        return Change(agent, owner, file, before, before)
    receipt = journal.read_receipt(journal.receipt_file(agent.name, owner, file))
    if receipt and receipt.after == digest(text):
        return Change(agent, owner, file, before, receipt.before)
    try:  # The user has edited the file since, and their edits stay.
        rest = hooks_of(agent).without_guard(text)
    except LapseError as error:
        raise LapseError(error.cause, file, error.line) from None
    return Change(agent, owner, file, before, rest.encode() or None)


def guarded_files(agent: Agent, project: Path | None) -> list[Path]:
    """Returns the files that hold a guard for this project, or with None for all projects."""
    files = [hooks_of(agent).file(project), *journal.installed_files(agent.name, project or Path.home())]
    return [file for file in dict.fromkeys(file.absolute() for file in files) if has_guard(file)]


def has_guard(file: Path) -> bool:
    return MODULE in decode_text(_content(file) or b"")


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise LapseError.from_os_error(error, file) from error


def _remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        raise LapseError.from_os_error(error, file) from error
