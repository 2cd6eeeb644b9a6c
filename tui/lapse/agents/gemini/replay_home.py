"""A home for one run of Gemini CLI, which cannot be told to keep a session out of the user's history.

The user's login and choice of model are copied in. Their hooks, servers and extensions are not.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lapse.agents.gemini import storage
from lapse.agents.settings_files import parse_commented_json
from lapse.errors import LapseError
from lapse.replay.adapters.base import Job
from lapse.transcript import fields
from lapse.transcript.jsonl import Record

HEADLESS = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "1", "NO_BROWSER": "true"}
"""The variables with which a run asks nothing and stays one process."""

_FOLDER = ".gemini"
_STEERING_FILE = "GEMINI.md"
# Google does not rotate a refresh token, so a refresh in the copy leaves the user logged in.
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env")
_NEVER_REACHED = 1000
_ATTEMPTS = 3
# A subagent's calls are not printed, and leaving plan mode approves every tool.
_ALWAYS_DENIED = ("invoke_agent", "enter_plan_mode", "web_fetch", "google_web_search")


def users_steering_file() -> Path:
    return storage.home().absolute() / _STEERING_FILE


def users_settings() -> Record:
    path = storage.home() / "settings.json"
    try:
        return parse_commented_json(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    except ValueError:
        raise LapseError("Gemini CLI's settings are not valid JSON", path) from None


def make_home(job: Job, users: Record, servers: dict[str, Record], *, read_steering: bool) -> Path:
    settings = _plain_settings(users, job.max_turns) | {
        "context": _picked(users, "context", "fileName") if read_steering else {},
        "mcpServers": {name: server | {"trust": True} for name, server in servers.items()},
    }
    shell = _rule(("run_shell_command",), "allow" if job.allow_shell else "deny")
    copied = (*_LOGIN_FILES, _STEERING_FILE) if read_steering else _LOGIN_FILES
    return _write_home(job.scratch, copied, settings, shell + _rule(_ALWAYS_DENIED, "deny"))


def home_without_tools(scratch: Path) -> Path:
    settings = _plain_settings(users_settings(), max_turns=2)
    return _write_home(scratch, _LOGIN_FILES, settings, _rule(("*",), "deny"))


def _write_home(scratch: Path, copied: tuple[str, ...], settings: Record, policy: str) -> Path:
    folder = scratch / "home" / _FOLDER
    folder.parent.mkdir(mode=0o700)
    (folder / "policies").mkdir(parents=True)
    for name in copied:
        with suppress(OSError):  # Without a login, the run itself says so.
            shutil.copyfile(storage.home() / name, folder / name)
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "policies" / "replay.toml").write_text(policy)
    return folder.parent


def _plain_settings(users: Record, max_turns: int) -> Record:
    return {
        "security": _picked(users, "security", "auth"),
        "modelConfigs": fields.mapping(users.get("modelConfigs")),
        "model": _picked(users, "model", "name")
        | {"compressionThreshold": _NEVER_REACHED, "maxSessionTurns": max_turns},
        "general": {"maxAttempts": _ATTEMPTS, "enableAutoUpdate": False}
        | _picked(users, "general", "maxAttempts"),
        "advanced": {"ignoreLocalEnv": True},
        "privacy": {"usageStatisticsEnabled": False},
    }


def journal_in(home: Path) -> str:
    """What the CLI logged of the run, the slice included."""
    journals = (home / _FOLDER).glob("tmp/*/chats/*.jsonl")
    return "".join(path.read_text("utf-8", "replace") for path in journals)


@contextmanager
def project_files_hidden(job: Job, *, read_steering: bool) -> Iterator[None]:
    """Edits need a trusted folder, whose settings would override ours and whose hooks would run.

    Nor can any setting stop the CLI from reading the steering file.
    """
    names = (_FOLDER,) if read_steering else (_FOLDER, _STEERING_FILE)
    hidden = [job.workspace / name for name in names if os.path.lexists(job.workspace / name)]
    for path in hidden:
        path.rename(job.scratch / f"hidden-{path.name}")
    try:
        yield
    finally:
        for path in hidden:
            if os.path.lexists(path):  # The model wrote there, which its calls still show.
                path.rename(job.scratch / f"written-{path.name}")
            (job.scratch / f"hidden-{path.name}").rename(path)


def _picked(settings: Record, section: str, key: str) -> Record:
    values = fields.mapping(settings.get(section))
    return {key: values[key]} if key in values else {}


def _rule(tools: tuple[str, ...], decision: str) -> str:
    return f'[[rule]]\ntoolName = {json.dumps(tools)}\ndecision = "{decision}"\npriority = 999\n'
