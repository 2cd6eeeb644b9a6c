"""Turns traffic into the redacted records of the log."""

from contextlib import suppress
from urllib.parse import urlsplit

from lapse.errors import LapseError
from lapse.recorder.codings import text_of
from lapse.recorder.credentials import TrafficRedactor
from lapse.recorder.traffic import Ended, Sent, Side
from lapse.transcript.formats import fields
from lapse.transcript.formats.requests.recorded import ENDED, SENT, THREAD_HEADER
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.formats.requests.streams import rebuild
from lapse.transcript.jsonl import Record, decode, encode

_LONGEST_ERROR = 4000


def request_record(sent: Sent, redactor: TrafficRedactor) -> Record:
    """Only a conversation's body is kept. Any other could be a login."""
    redactor.credentials.learn_headers(sent.headers)
    redactor.credentials.learn_query(sent.url)
    record: Record = {"timestamp": sent.time, "method": sent.method, "path": urlsplit(sent.url).path}
    if thread := dict(sent.headers).get(THREAD_HEADER):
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
    record: Record = {ENDED: ended.id, "status": ended.status}
    error, broken_by = ended.error, ended.broken_by
    try:
        reply = text_of(bytes(ended.body), ended.headers)
        if ended.status >= 300:
            error = _error_text(reply) or "no explanation was given"
        elif "body" in request and (rebuilt := rebuild(reply)):
            if problem := rebuilt.response.pop("error", None):
                error = _error_text(encode(problem))
            record["response"] = redactor.value(rebuilt.response)
            # Clients hang up once they have the last event, and servers can close cleanly before it.
            broken_by = None if rebuilt.finished else broken_by or Side.UPSTREAM
    except (LapseError, RecursionError) as unreadable:
        record["unreadable"] = str(unreadable)
    if broken_by:
        record["aborted"] = broken_by.value
    if error:
        record["error"] = redactor.text(redactor.credentials.removed_from_error(error))[:_LONGEST_ERROR]
    return record


def _error_text(reply: str) -> str:
    """JSON is written anew, so that no escape in it can hide a credential."""
    try:
        return encode(decode(reply))
    except ValueError:
        return reply
