"""The repair of a chat file, for a list of messages in memory."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lapse.diagnosis.repair.rounds import repair_copy
from lapse.diagnosis.repair.working_copy import WorkingCopy
from lapse.errors import LapseError
from lapse.transcript.wire.completions import role_of


def normalize_messages(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Returns a copy of OpenAI- or Anthropic-style messages, with the repairs of `lapse audit --fix`.

    Healthy messages come back equal, so a client can assert `normalize_messages(sent) == sent`.
    Raises ValueError unless each message is a mapping of JSON values, with a known role.
    """
    lines = [_line(message, index) for index, message in enumerate(messages)]
    if not lines:
        return []
    try:
        done = repair_copy(WorkingCopy(Path("messages"), "chat", iter([b"[", b",\n".join(lines), b"]"])))
    except LapseError as error:
        raise ValueError(error.cause) from error
    repaired: list[dict[str, Any]] = json.loads(b"".join(done.copy.data.blocks()))
    return repaired


def _line(message: object, index: int) -> bytes:
    if not isinstance(message, Mapping) or not role_of(dict(message)):
        raise ValueError(f"messages[{index}] is not a mapping with a known role")
    try:
        return json.dumps(dict(message)).encode()
    except (TypeError, RecursionError) as error:
        raise ValueError(f"messages[{index}] is not JSON: {error}") from error
