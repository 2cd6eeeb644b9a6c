"""The parts of a message as Google's generateContent API has them."""

from collections.abc import Callable

from lapse.transcript import fields
from lapse.transcript.entry import Entry, Kind, prompt_entry
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.tools import call_entry, result_entry

_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")


def entries_in_parts(
    parts: object, role: str, text_entry: Callable[[str], Entry] = prompt_entry
) -> list[Entry]:
    """One entry for each part. `text_entry` decides who wrote a text that is not the model's."""
    entries: list[Entry] = []
    if not isinstance(parts, list):
        parts = [parts]
    for part in parts:
        if isinstance(part, str):
            part = {"text": part}
        if not isinstance(part, dict):
            continue
        if call := fields.mapping(part.get("functionCall") or part.get("function_call")):
            entries.append(call_entry(fields.text(call.get("name")), call_id(call), call.get("args")))
        elif response := fields.mapping(part.get("functionResponse") or part.get("function_response")):
            entries.append(_result(response))
        elif not (text := _text(part)):
            continue
        elif role != "model":
            entries.append(text_entry(text))
        else:
            entries.append(Entry(Kind.REASONING if part.get("thought") else Kind.REPLY, text))
    return entries


def call_id(call: Record) -> str:
    """Ids are optional. Without one, a response answers the call of the same name."""
    return fields.text(call.get("id")) or fields.text(call.get("name"))


def _result(response: Record) -> Entry:
    body = response.get("response")
    values = fields.mapping(body)
    only = next(iter(values.values())) if len(values) == 1 else body
    if isinstance(only, str):
        output = only
    elif body is None:
        output = ""
    else:
        output = encode(body)
    entry = result_entry(call_id(response), output, failed=bool(values.get("error")))
    entry.name = fields.text(response.get("name"))
    return entry


def _text(part: Record) -> str:
    """A part without text is named if it is a file, and otherwise shown as it is."""
    if "text" in part:
        return fields.text(part["text"])
    for key in _MEDIA:
        if media := fields.mapping(part.get(key)):
            return f"[{fields.first_text(media, ('mimeType', 'mime_type')) or 'attachment'}]"
    shown = {key: value for key, value in part.items() if value and not key.startswith("thought")}
    return encode(shown) if shown else ""
