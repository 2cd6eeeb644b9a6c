"""Finds the images that a record holds in base64, in any provider's shape, and checks their first bytes."""

import re
from base64 import b64decode
from typing import NamedTuple

from lapse.transcript import fields
from lapse.transcript.jsonl import Record

_OPENINGS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}
_DATA_URL = re.compile(r"data:(image/\w+);base64,")
_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\s -~]{8,}")
_HEAD_CHARACTERS = 32


class Image(NamedTuple):
    block: Record
    label: str
    head: bytes

    @property
    def is_text(self) -> bool:
        return bool(_TEXT.fullmatch(self.head))

    @property
    def is_mislabelled(self) -> bool:
        return not self.head.startswith(_OPENINGS[self.label])


def images_in(record: object) -> list[Image]:
    images, values = [], [record]
    while values:
        value = values.pop()
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            label, data = _label_and_data(value)
            if label in _OPENINGS:
                images.append(Image(value, label, _head(data)))
            else:
                values += value.values()
    return images


def _label_and_data(block: Record) -> tuple[str, str]:
    url = block.get("image_url")
    url = fields.text(url) or fields.text(fields.mapping(url).get("url"))
    if opening := _DATA_URL.match(url):
        return opening[1], url[opening.end() :]
    source = (
        fields.mapping(block.get("source") or block.get("inlineData") or block.get("inline_data")) or block
    )
    if not isinstance(source.get("data"), str):
        return "", ""
    return fields.first_text(source, ("media_type", "mimeType", "mime_type")), source["data"]


def _head(data: str) -> bytes:
    try:
        return b64decode(data[:_HEAD_CHARACTERS])
    except ValueError:
        return b""
