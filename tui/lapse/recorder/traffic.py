"""What the proxy tells the scribe: bytes as they crossed the wire, with nothing decoded or hidden yet."""

from dataclasses import dataclass, field
from enum import StrEnum

Headers = list[tuple[str, str]]
"""With names in lower case."""


class Side(StrEnum):
    CLIENT = "client"
    UPSTREAM = "upstream"
    RECORDER = "recorder"


@dataclass
class Sent:
    id: str
    time: str
    method: str
    url: str
    headers: Headers
    body: bytes


@dataclass
class Ended:
    id: str
    status: int = 0
    """The upstream's, or 0 if it gave none."""
    headers: Headers = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    broken_by: Side | None = None
    error: str = ""
