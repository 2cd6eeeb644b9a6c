"""Which steering files each agent loads when it starts in a folder, and which it passes over."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from lapse.registry import Agent, all_agents, cache_for_known_agents, known_agents

_MOST_BYTES = 4 * 2**20
_IMPORT = re.compile(r"(?s)```.*?```|`[^`\n]*`|(?<!\S)@(\S+)")

Loaded = dict[Path, bytes]
"""The part of each file that reaches the model, by the file's real path."""


class Project:
    """A folder and those above it, as they are or as they would be once `planned` is written."""

    def __init__(self, folder: Path, planned: Mapping[Path, bytes] | None = None) -> None:
        self.folder = real_path(folder)
        self._planned = {real_path(file): data for file, data in (planned or {}).items()}

    def folders(self) -> list[Path]:
        """From the root of the file system down to the project."""
        return [*reversed(self.folder.parents), self.folder]

    def repository_folders(self) -> list[Path]:
        """From the root of the git repository down to the project. Without one, the project alone."""
        folders = self.folders()
        roots = [depth for depth, folder in enumerate(folders) if os.path.lexists(folder / ".git")]
        return folders[max(roots, default=-1) :]

    def read(self, folders: Sequence[Path], names: Sequence[str]) -> Loaded:
        """Those of these files that exist."""
        found = {}
        for file in (real_path(folder / name) for folder in folders for name in names):
            if file in self._planned:
                found[file] = self._planned[file]
            elif os.path.isfile(file):  # noqa: PTH113 (Path raises for a folder that is not ours to enter)
                found[file] = _start_of(file)
        return found

    def first_in_each(self, folders: Sequence[Path], names: Sequence[str]) -> Loaded:
        """In each folder, the first of these files that exists, even if it is empty."""
        found: Loaded = {}
        for folder in folders:
            found.update(list(self.read([folder], names).items())[:1])
        return found

    def markdown_below(self, folder: Path) -> Loaded:
        planned = [file for file in self._planned if file.is_relative_to(real_path(folder))]
        saved = [Path(top, name) for top, _, names in os.walk(folder) for name in names]
        return self.read([folder], [str(file) for file in (*saved, *planned) if file.suffix == ".md"])

    def with_imports(self, files: Loaded) -> Loaded:
        """These files, and those that they name with `@path`."""
        found, unread = dict(files), list(files)
        while unread:
            file = unread.pop()
            names = _IMPORT.findall(found[file].decode("utf-8", "replace"))
            imported = self.read([file.parent], [name for name in names if name and name.isprintable()])
            unread += [each for each in imported if each not in found]
            found |= imported
        return found


class Steering(Struct, frozen=True, kw_only=True):
    """Describes the files that one agent loads by itself."""

    files: tuple[str, ...]
    """Their usual paths in a project, the main one first. Lapse looks for rules and pins in these."""
    candidates: Callable[[Project], Sequence[str]]
    """The files of a project that it would load if each stood alone, the best one for a pin first."""
    load: Callable[[Project], Loaded]
    """What it loads when it starts in the project."""
    heading: str = ""
    """A pattern for what stands before a file's path, where it quotes the file to the model."""
    ending: str = ""
    """A pattern for what follows the file's text there."""
    exact_quotation: str = ""
    """A stricter pattern for the whole quotation, with the groups `path` and `text`."""
    rules_folder: str = ""
    """A folder, inside one of its own in the project, all of whose Markdown files it loads."""
    project_of: Callable[[Path], Path | None] | None = None
    """The project that a file speaks for, if that is not the file's own folder."""
    size_setting: str = ""
    """The setting that limits how much of the files it reads."""


def steerings(agents: Iterable[Agent]) -> dict[Agent, Steering]:
    return {agent: agent.load(agent.steering) for agent in agents if agent.steering}


def steering_of(format_name: str) -> Steering | None:
    """The steering of the agent that writes this format, if there is such an agent."""
    known = steerings(agent for agent in known_agents() if agent.name == format_name)
    return next(iter(known.values()), None)


@cache_for_known_agents
def known_steerings() -> tuple[Steering, ...]:
    return tuple(steerings(known_agents()).values())


def steering_file_names() -> list[str]:
    """The usual paths of all steering files in a project, each agent's main one first."""
    main = [name for steering in known_steerings() for name in steering.files[:1]]
    others = [name for steering in known_steerings() for name in steering.files[1:]]
    return list(dict.fromkeys(main + others))


def agents_loading(file: Path) -> list[Agent]:
    """The agents whose main steering file this is. A variant, such as NAME.local.md, counts as NAME.md."""
    found = steerings(all_agents())
    for agent, steering in found.items():
        if steering.rules_folder and file.parent.match(steering.rules_folder):
            return [agent]
    name = file.name.partition(".")[0] + ".md"
    return [agent for agent, steering in found.items() if name in steering.files[:1]]


def project_of(file: Path) -> Path:
    """The folder that a steering file speaks for."""
    for steering in known_steerings():
        if steering.project_of and (project := steering.project_of(file)):
            return project
    return file.parent


def only_instructs(name: str) -> bool:
    """Whether a path inside an agent's settings folder is a steering file, or a folder that leads to some."""
    path = f"/{name}"
    for steering in known_steerings():
        if not steering.rules_folder:
            continue
        own_folder = steering.rules_folder.partition("/")[0]
        own_files = [file for file in steering.files if file.startswith(f"{own_folder}/")]
        if any(path.endswith(f"/{each}") for each in (own_folder, *own_files)):
            return True
        if f"/{steering.rules_folder}/" in f"{path}/":
            return True
    return False


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _start_of(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            return opened.read(_MOST_BYTES)
    except OSError:
        return b""
