"""The user's settings: one TOML file, in which every key is optional."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from lapse.errors import LapseError
from lapse.files import read_text

BURIED_TOKENS = 20_000

_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1_000_000)]


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    agent: str = ""
    """The name of the agent that replays run on, or the command of any agent CLI."""
    judge: Literal["auto", "text", "semantic"] = "auto"
    judge_cmd: str | None = None
    models: str | None = None
    buried: Annotated[int, msgspec.Meta(gt=0)] = BURIED_TOKENS
    theme: Literal["dark", "light"] = "dark"
    ascii: bool = False
    keys: dict[str, str] = {}
    """From an action's name to its keys, with commas between them."""
    prices: dict[str, Price] = {}
    """By the model's name, as the log spells it."""


def settings_path() -> Path:
    """The same on Linux and macOS, as for most terminal tools."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 (HOME may be unset)
    return Path(os.environ.get("LAPSE_SETTINGS") or Path(folder, "lapse", "settings.toml"))


def settings() -> Settings:
    return _read(settings_path())


@cache
def _read(path: Path) -> Settings:
    if not os.path.lexists(path):
        return Settings()
    import tomllib

    try:
        read = msgspec.convert(tomllib.loads(read_text(path)), Settings)
    except msgspec.ValidationError as error:
        raise LapseError(f"{error}. The settings are {', '.join(Settings.__struct_fields__)}", path) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LapseError(f"not valid TOML: {error}", path) from None
    for action, keys in read.keys.items():
        if not all(key.strip() for key in keys.split(",")):
            raise LapseError(f"{action} = {keys!r} lacks a key; a comma is spelled 'comma'", path)
    return read
