"""Reads the JSON and TOML files in which agents keep their settings."""

import json
import re
from pathlib import Path

from lapse.transcript import fields
from lapse.transcript.jsonl import Record, without_comments

_PLAIN_NAME = re.compile(r"[\w.][\w.-]*\.(?:md|markdown|txt)", re.IGNORECASE)


def parse_commented_json(text: str) -> Record:
    return fields.mapping(json.loads(without_comments(text)))


def settings_in(file: Path) -> Record:
    """What a JSON or TOML file holds. One that is missing or broken holds nothing."""
    try:
        if not file.is_file():
            return {}
        text = file.read_text("utf-8-sig")
        if file.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
        return parse_commented_json(text)
    except (OSError, ValueError, RecursionError):
        return {}


def plain_file_names(names: object) -> list[str]:
    """Of the names in a setting, those that Lapse may offer to write: a project can put anything there."""
    listed = [names] if isinstance(names, str) else fields.texts(names)
    return [name for name in listed if _PLAIN_NAME.fullmatch(name)]
