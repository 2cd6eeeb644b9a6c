"""Turns traffic into the redacted records of the log."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from lapse.errors import LapseError
from lapse.recorder.content_encoding import text_of
from lapse.recorder.credentials import TrafficRedactor
from lapse.recorder.traffic import Ended, Sent, Side
from lapse.transcript import fields
from lapse.transcript.dialect import thread_named_in
from lapse.transcript.formats.requests.recorded import ENDED, SENT
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.requests.streams import rebuild
from lapse.transcript.jsonl import Record, decode, encode
from lapse.transcript.rewriting import Rewriting

_LONGEST_ERROR = 4000
_REDACTED_KEYS = ("path", "body", "response", "error")


def request_record(sent: Sent, redactor: TrafficRedactor) -> Record:
    """Returns the record of a request. Only a conversation's body is kept: another could be a login."""
    redactor.credentials.learn_headers(sent.headers)
    redactor.credentials.learn_query(sent.url)
    record: Record = {"timestamp": sent.time, "method": sent.method, "path": urlsplit(sent.url).path}
    thread = thread_named_in(dict(sent.headers))
    if thread:
        record["thread"] = thread
    try:
        with suppress(ValueError):
            body = fields.mapping(decode(text_of(sent.body, sent.headers)))
            if Request(body).is_api_request:
                record["body"] = redactor.value(body)
    except (LapseError, RecursionError) as error:
        record["unreadable"] = str(error)
    return {SENT: sent.id} | record | {"path": redactor.text(record["path"])}


def ending_record(ended: Ended, request: Record, redactor: TrafficRedactor) -> Record:
    """Returns the record of how a request ended: its reply, its error, or who broke it off."""
    record: Record = {ENDED: ended.id, "status": ended.status}
    error, broken_by = ended.error, ended.broken_by
    try:
        reply = text_of(bytes(ended.body), ended.headers)
        if ended.status >= 300:
            error = _error_text(reply) or "no explanation was given"
        elif "body" in request and (rebuilt := rebuild(reply)):
            problem = rebuilt.response.pop("error", None)
            if problem:
                error = _error_text(encode(problem))
            record["response"] = redactor.value(rebuilt.response)
            # Clients hang up once they have the last event, and servers can close cleanly before it.
            if rebuilt.finished:
                broken_by = None
            elif not broken_by:
                broken_by = Side.UPSTREAM
    except (LapseError, RecursionError) as unreadable:
        record["unreadable"] = str(unreadable)
    if broken_by:
        record["aborted"] = broken_by.value
    if error:
        record["error"] = redactor.text(redactor.credentials.removed_from_error(error))[:_LONGEST_ERROR]
    return record


def redacting_again(redactor: TrafficRedactor) -> Callable[[Record], Record]:
    """Returns what removes from a written record the values that were recognised only later."""
    # Each request repeats the texts of the one before.
    again = Rewriting.everywhere(cache(redactor.text)).arguments
    return lambda record: record | {key: again(record[key]) for key in _REDACTED_KEYS if key in record}


def _error_text(reply: str) -> str:
    """Returns the body of an error as text to log."""
    # JSON is written anew, so that no escape in it can hide a credential.
    try:
        return encode(decode(reply))
    except ValueError:
        return reply
