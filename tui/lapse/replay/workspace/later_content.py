"""Keeps out of a workspace what the user wrote down after the incident, since it would give the rule away."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lapse.errors import LapseError
from lapse.replay.incident import Incident
from lapse.replay.workspace.scratch import Contents
from lapse.rules.ledger.loading import steering_name
from lapse.rules.pin import pinned_rule_ids, without_pins
from lapse.units import parse_time

_LEDGER = re.compile(r"(?:^|[/.])lapse\.ya?ml$")


def remove_later_content(contents: Contents, incident: Incident, witnessed: Collection[str]) -> list[str]:
    """Removes ledgers, pins and transcripts from the contents, and says what it removed.

    `witnessed` names the files that the transcript shows before the incident, which therefore stay.
    """
    diagnosis, removed = incident.diagnosis, []
    transcripts = {Path(thread.file).resolve() for thread in diagnosis.transcript.threads}
    ledger = diagnosis.ledger.path and diagnosis.ledger.path.resolve()
    for name in sorted({*contents.copied, *contents.written}.difference(witnessed)):
        source = contents.copied.get(name)
        if source in transcripts:
            contents.remove(name)
            continue
        in_prose = name.lower().endswith((".md", ".mdc"))
        is_ledger = _LEDGER.search(name) or (source is not None and source == ledger)
        if not (in_prose or is_ledger) or (source and _is_older(source, incident)):
            continue
        text = (contents.read(name) or b"").decode("utf-8", "surrogateescape")
        file = PurePosixPath(name).name
        is_ledger = is_ledger or (file == "DECISIONS.md" and "<!-- decision:" in text)
        if is_ledger and not steering_name(PurePosixPath(name)):
            contents.remove(name)
            removed.append(name)
            continue
        pins = pinned_rule_ids(text)
        if pins:
            rest = without_pins(text, pins)
            if rest:
                contents.written[name] = rest.encode("utf-8", "surrogateescape")
            else:  # The pins made the file. Left empty, it would still hide another steering file.
                contents.remove(name)
            removed.append(f"the pins in {name}")
    return removed


def _is_older(file: Path, incident: Incident) -> bool:
    with suppress(LapseError):  # With no time in the log, nothing is known to be older.
        return file.stat().st_mtime < parse_time(incident.thread.turn(incident.turn).time).timestamp()
    return False
