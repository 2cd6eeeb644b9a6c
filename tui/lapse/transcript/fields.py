"""Takes values out of records in which any field can be missing, null or of another type."""

from datetime import UTC, datetime
from typing import Any

from lapse.transcript.jsonl import Record

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

_LARGEST_COUNT = 10**12
_LATEST_SECONDS = 10**11


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int:
    """A count, also when it was saved as `12.0` or `"12"`. Anything else is 0."""
    if type(value) is int and 0 <= value < _LARGEST_COUNT:  # Nearly always, and several times for each row.
        return value
    if isinstance(value, str) and value.isdecimal() and len(value) < 13:
        return int(value)
    return int(value) if isinstance(value, (int, float)) and 0 < value < _LARGEST_COUNT else 0


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def first_text(record: Record, keys: tuple[str, ...]) -> str:
    for key in keys:
        if isinstance(value := record.get(key), str):
            return value
    return ""


def content_text(content: object) -> str:
    """The text of a string, or of a list of parts. A part without text, such as an image, is named."""
    if isinstance(content, str):
        return content
    return "\n".join(map(part_text, [content] if isinstance(content, dict) else items(content)))


def part_text(part: object) -> str:
    if not isinstance(part, dict):
        return text(part)
    found = part.get("text", part.get("refusal"))
    return found if isinstance(found, str) else f"[{text(part.get('type')) or 'attachment'}]"


def time(value: object) -> str:
    """A timestamp in ISO 8601, from that, or from seconds or milliseconds since 1970."""
    if not isinstance(value, (int, float)):
        return text(value)
    try:
        return datetime.fromtimestamp(value / 1000 if value > _LATEST_SECONDS else value, UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        return ""
