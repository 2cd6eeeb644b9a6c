"""Lists the agents that Lapse knows. Lower layers reach an agent's code only through its descriptor here.

Looking for other packages' agents takes 30 ms, so it waits until the built-in ones do not suffice.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import RLock
from typing import Any, TypeVar

from msgspec import Struct

from lapse.errors import LapseError

# The folders under `agents/`, in the order in which their formats are tried.
_BUILT_IN = ("claude", "codex", "copilot", "gemini", "opencode", "pi")
_ENTRY_POINT_GROUP = "lapse.agents"

_Result = TypeVar("_Result")


class Format(Struct, frozen=True, kw_only=True):
    """Describes a kind of transcript. Each part is named as `module:attribute`, and imported on first use."""

    name: str
    """What options accept and JSON prints."""
    title: str
    """The name that people know it by."""
    aliases: tuple[str, ...] = ()
    """Other names that options accept."""
    recognises: str
    """A function that says whether a `FileHead` is of this format."""
    reader: str
    """A `Reader` class, or a function that takes the same arguments and picks one."""
    repair: str = ""
    """A `Mender` class, for `lapse audit --fix`."""
    stream: str = ""
    """A `StreamReader` class, for what a headless run prints."""

    def load(self, part: str) -> Any:
        """Imports one of this descriptor's parts, as in `agent.load(agent.storage)`."""
        return _resolve(part)


class Agent(Format, frozen=True, kw_only=True):
    """Describes an agent: its format, and all else that Lapse knows of it. An empty part is not offered."""

    dialect: str = ""
    """A `Dialect`: its tools and shells, and the text that it writes in the user's role."""
    storage: str = ""
    """A `Storage`: where it keeps sessions, and the command that resumes one."""
    steering: str = ""
    """A `Steering`: the files that it loads by itself."""
    permissions: str = ""
    """A function from `Forbidden` to the `Denial`s that its own settings can express."""
    writer: str = ""
    """A `SessionWriter`, for a repro that the agent resumes without Lapse."""
    replay: str = ""
    """An `Adapter` class, which is given the `Incident` and the `AgentChoice`."""
    ask: str = ""
    """A `PlainModel`: one call to its CLI with no tools, for `--judge agent`."""
    hooks: str = ""
    """A `Hooks`: how the guard is installed in it, and how it speaks to the guard."""
    proxy_setting: str = ""
    """How to point it at `lapse record`, whose URL stands as `{address}`, or with `/v1` as `{versioned}`."""


# What each part of a descriptor must be. None stands for any function or class.
_PART_TYPES = {
    "recognises": None,
    "reader": None,
    "repair": None,
    "stream": None,
    "dialect": "lapse.transcript.dialect:Dialect",
    "storage": "lapse.transcript.storage:Storage",
    "steering": "lapse.transcript.steering:Steering",
    "permissions": None,
    "writer": "lapse.transcript.formats.resumable:SessionWriter",
    "replay": None,
    "hooks": "lapse.guard.protocol:Hooks",
    "ask": "lapse.rules.judges.models:PlainModel",
}
# These mean something else to the options that take an agent's name.
_RESERVED_NAMES = ("atif", "chat", "requests", "simulated")

_lock = RLock()
_plugins: list[Agent] | None = None
_problems: list[str] = []
_cache_clearers: list[Callable[[], None]] = []


@cache
def built_in_agents() -> tuple[Agent, ...]:
    return tuple(import_module(f"lapse.agents.{folder}").AGENT for folder in _BUILT_IN)


def known_agents() -> tuple[Agent, ...]:
    """The built-in agents, and other packages' too if those have been looked for."""
    return (*built_in_agents(), *(_plugins or ()))


def all_agents() -> tuple[Agent, ...]:
    """The built-in agents, then other packages'."""
    plugin_agents()
    return known_agents()


def find_agent(name: str) -> Agent | None:
    """The agent with this name or alias."""
    return _named(name, known_agents()) or _named(name, all_agents())


def plugin_agents() -> list[Agent]:
    """The agents that other packages add. The first call looks for them."""
    global _plugins
    with _lock:  # The app asks from several threads.
        if _plugins is None:
            _plugins = []  # Importing a plugin may lead back here.
            _plugins = _load_plugins()
            for clear in _cache_clearers:
                clear()
        return _plugins


def plugin_problems() -> list[str]:
    """A sentence for each plugin that was left out, or that failed and was passed over."""
    return list(dict.fromkeys(_problems))


def cache_for_known_agents(function: Callable[[], _Result]) -> Callable[[], _Result]:
    """Caches what is derived from `known_agents`, until other packages' agents join them."""
    cached = cache(function)
    _cache_clearers.append(cached.cache_clear)
    return cached


@contextmanager
def blaming(owner: Format, file: str | None = None) -> Iterator[None]:
    """Turns a crash in a plugin's code into an error that names the plugin. Lapse's own crashes pass."""
    try:
        yield
    except Exception as error:
        if isinstance(error, LapseError) or owner not in (_plugins or ()):
            raise
        raise LapseError(_failure(owner.name, "failed", error), file) from error


@contextmanager
def excusing(owner: Format) -> Iterator[None]:
    """Notes a failure in a plugin's code and goes on, where every agent is asked in turn."""
    try:
        yield
    except Exception as error:
        if owner not in (_plugins or ()):
            raise
        _problems.append(_failure(owner.name, "failed, and was passed over", error))


def check_descriptor(agent: object, others: tuple[Agent, ...]) -> None:
    """Raises unless the names are free and every part is there, so that no plugin is half at work."""
    if not isinstance(agent, Agent):
        raise LapseError("it is no lapse.plugin.Agent")
    if not isinstance(agent.aliases, tuple):
        raise LapseError("its aliases must be a tuple")
    for name in (agent.name, *agent.aliases):
        if name in _RESERVED_NAMES or _named(name, others):
            raise LapseError(f"the name {name!r} is taken")
    for field, wanted in _PART_TYPES.items():
        reference = getattr(agent, field)
        if not reference and field not in ("recognises", "reader"):
            continue
        if not isinstance(reference, str) or ":" not in reference:
            raise LapseError(f"its {field} must be a string, as in 'module:attribute'")
        part = _resolve(reference)
        if wanted is None and not callable(part):
            raise LapseError(f"its {field}, {reference}, is no function or class")
        if wanted is not None and not isinstance(part, _resolve(wanted)):
            raise LapseError(f"its {field}, {reference}, is no {wanted.partition(':')[2]}")


def _named(name: str, agents: tuple[Agent, ...]) -> Agent | None:
    return next((agent for agent in agents if name in (agent.name, *agent.aliases)), None)


def _load_plugins() -> list[Agent]:
    from importlib.metadata import entry_points

    agents: list[Agent] = []
    for entry_point in sorted(entry_points(group=_ENTRY_POINT_GROUP), key=lambda each: each.name):
        try:
            agent = entry_point.load()
            check_descriptor(agent, (*built_in_agents(), *agents))
        except (Exception, SystemExit) as error:  # noqa: BLE001 (another package's code can raise anything)
            _problems.append(_failure(entry_point.name, f"({entry_point.value}) was left out", error))
        else:
            agents.append(agent)
    return agents


def _resolve(reference: str) -> Any:
    module, _, attribute = reference.partition(":")
    return getattr(import_module(module), attribute)


def _failure(name: str, what: str, error: BaseException) -> str:
    cause = str(error) if isinstance(error, LapseError) else f"{type(error).__name__}: {error}"
    return f"the agent plugin {name!r} {what}: {cause}"
