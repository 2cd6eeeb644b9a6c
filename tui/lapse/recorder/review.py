"""Audits one request by itself, as the provider does, so that a refused one is explained too."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from lapse.diagnosis.audit import audit, role_sequence
from lapse.transcript.formats.requests.request import Request
from lapse.transcript.jsonl import Record, encode
from lapse.transcript.loading import load


class Review(NamedTuple):
    roles: str = ""
    findings: tuple[str, ...] = ()


def review(record: Record) -> Review:
    if "body" not in record:
        return Review()
    with NamedTemporaryFile(prefix="lapse-request-", buffering=0) as file:
        file.write(f"{encode({'kind': 'main', 'body': record['body']})}\n".encode())
        transcript = load(Path(file.name), "requests")
        # The calls that such a request answers are in the part that the provider stores.
        findings = () if Request(record).continues else audit(transcript)
        return Review(
            role_sequence(transcript.main.context_at(1)),
            tuple(f"{finding.code}: {finding.message}" for finding in findings),
        )
