"""What the proxy tells the log writer: bytes as they crossed the wire, with nothing decoded or hidden yet."""

from dataclasses import dataclass, field
from enum import StrEnum

MOST_BODY_BYTES = 64 << 20
"""What is logged of one request or reply, packed or unpacked."""

Headers = list[tuple[str, str]]
"""With names in lower case."""


class Side(StrEnum):
    """Who broke an exchange off."""

    CLIENT = "client"
    UPSTREAM = "upstream"
    RECORDER = "recorder"


@dataclass
class Sent:
    """A request, as it went to the upstream."""

    id: str
    time: str
    method: str
    url: str
    headers: Headers
    body: bytes


@dataclass
class Ended:
    """The reply to a request, as far as it came."""

    id: str
    status: int = 0
    """The upstream's, or 0 if it gave none."""
    headers: Headers = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    broken_by: Side | None = None
    error: str = ""
