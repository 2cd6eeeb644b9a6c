"""Audits and mends in turn, since one repair can expose the next fault, until nothing more can be done."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from lapse.diagnosis.audit import audit
from lapse.diagnosis.audit.checks import faults_in
from lapse.diagnosis.audit.codes import Code
from lapse.diagnosis.repair import conversation, text
from lapse.diagnosis.repair.draft import Draft, Splice, draft_of
from lapse.diagnosis.repair.plan import REMEDIES
from lapse.diagnosis.repair.result import Change, Repair
from lapse.diagnosis.result import Finding
from lapse.transcript.entry import Kind
from lapse.transcript.formats import mender_for
from lapse.transcript.formats.mending import Mender
from lapse.transcript.model import Transcript

Stage = Callable[[Draft, Mender, list[Finding], list[Change]], Iterator[Splice]]

# Causes come before their effects: a torn line breaks the chain, and a broken chain orphans a result.
_TEXT_STAGES: tuple[Stage, ...] = (text.mend_characters, text.split_lines, text.mend_tears)
_STAGES: tuple[Stage, ...] = (
    *_TEXT_STAGES,
    conversation.relink,
    *(partial(conversation.apply, group) for group in REMEDIES),
)
# A round mends all faults of a sort, so few are needed. The limit ends a repair that undoes itself.
_MOST_ROUNDS = 60


class _Fault(NamedTuple):
    """A finding, in terms that hold from one draft to the next."""

    code: str
    kind: Kind | None
    line: int
    digest: int

    @property
    def sort(self) -> tuple[str, Kind | None]:
        return self.code, self.kind


def repair(transcript: Transcript) -> Repair:
    """A repaired copy of the transcript's own file. Nothing is written until it is saved."""
    done = repair_draft(draft_of(transcript))
    if all(thread.file == done.copy.name for thread in transcript.threads):
        return done
    elsewhere = [finding for finding in audit(transcript) if finding.file != done.copy.name]
    return replace(done, left=(*(f for f in done.left if f.file == done.copy.name), *elsewhere))


def repair_draft(draft: Draft) -> Repair:
    draft, changes = _rounds(draft)
    # A fault that seems to come back may only have been hidden for a while. A fresh start shows which.
    while changes and draft.findings:
        further, more = _rounds(draft)
        if len(further.findings) >= len(draft.findings):
            break
        draft, changes = further, changes + more
    findings = draft.findings
    left = (replace(f, line=draft.original_line(f.line)) if f.file == draft.name else f for f in findings)
    return Repair(draft, tuple(sorted(dict.fromkeys(changes), key=lambda change: change.line)), tuple(left))


def _rounds(draft: Draft) -> tuple[Draft, list[Change]]:
    changes: list[Change] = []
    cured: set[_Fault] = set()
    for _ in range(_MOST_ROUNDS):
        if (mended := _round(draft, changes, cured)) is None:
            break
        cured.update(_faults(draft).keys() - _faults(mended).keys())
        draft = mended
    return draft, changes


def _round(draft: Draft, changes: list[Change], cured: set[_Fault]) -> Draft | None:
    """Runs the first stage that helps. What a format does without curing anything is not kept."""
    findings = [finding for finding in draft.findings if finding.file == draft.name]
    for stage in _STAGES if findings else ():
        log: list[Change] = []
        mended = draft.spliced(stage(draft, mender_for(draft.format_name), findings, log))
        if mended and (stage in _TEXT_STAGES or _helps(_faults(draft), _faults(mended), cured)):
            changes += [replace(change, line=draft.original_line(change.line)) for change in log]
            return mended
    return None


def _helps(before: Counter[_Fault], after: Counter[_Fault], cured: set[_Fault]) -> bool:
    """Some sort of fault must be fewer, show only in a later copy, or lead on. None may come back."""
    gone, new = before - after, after - before
    if not cured.isdisjoint(new):
        return False
    for sort in {fault.sort for fault in gone}:
        old_lines, new_lines = ([f.line for f in some.elements() if f.sort == sort] for some in (gone, new))
        if len(new_lines) < len(old_lines) or min(new_lines) > min(old_lines):
            return True
    # A fragment that is still one when closed is dropped in the next round. An added reply is a turn,
    # and so can bring to light earlier prompts that no turn had received.
    return any(fault.code in (Code.FRAGMENT, Code.ROLE_ORDER) for fault in gone)


def _faults(draft: Draft) -> Counter[_Fault]:
    faults = Counter(
        _Fault(
            f.code,
            f.entry.kind if f.entry else None,
            draft.original_line(f.line),
            f.entry.digest if f.entry else 0,
        )
        for f in draft.findings
    )
    # A logged response cannot be mended, and shares its finding with the refused request that sent it back.
    refusals = (thread.refused for thread in draft.transcript.threads if thread.refused)
    return faults + Counter(
        _Fault(fault.code, fault.entry.kind, draft.original_line(refusal.line), fault.entry.digest)
        for refusal in refusals
        for fault in faults_in(refusal.history)
    )
