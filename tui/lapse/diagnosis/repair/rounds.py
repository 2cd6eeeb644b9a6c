"""Audits and mends in turn, since one repair can expose the next fault, until nothing more can be done."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from lapse.diagnosis.audit import audit
from lapse.diagnosis.audit.checks import faults_in
from lapse.diagnosis.audit.provider_error import refusal_finding
from lapse.diagnosis.audit.refusals import faults_as_sent
from lapse.diagnosis.repair import conversation, text
from lapse.diagnosis.repair.plan import FIXERS
from lapse.diagnosis.repair.result import Repair, RepairChange
from lapse.diagnosis.repair.working_copy import Splice, WorkingCopy, copy_of
from lapse.diagnosis.result import Finding
from lapse.transcript.entry import Kind
from lapse.transcript.formats import format_named
from lapse.transcript.mender import Mender, mender_for
from lapse.transcript.model import AuditCode, Transcript

Stage = Callable[[WorkingCopy, Mender, list[Finding], list[RepairChange]], Iterator[Splice]]

# Causes come before their effects: a torn line breaks the chain, and a broken chain orphans a result.
_TEXT_STAGES: tuple[Stage, ...] = (
    text.mend_characters,
    text.remove_zeros,
    text.join_lines,
    text.split_lines,
    text.mend_tears,
)
_STAGES: tuple[Stage, ...] = (
    *_TEXT_STAGES,
    conversation.relink,
    *(partial(conversation.apply, group) for group in FIXERS),
)
# A round mends all faults of a sort, so few are needed. The limit ends a repair that undoes itself.
_MOST_ROUNDS = 60


class _FaultKey(NamedTuple):
    """A finding, in terms that hold from one copy to the next."""

    code: AuditCode
    kind: Kind | None
    line: int
    digest: int

    @property
    def sort(self) -> tuple[AuditCode, Kind | None]:
        return self.code, self.kind


def repair(transcript: Transcript) -> Repair:
    """Makes a repaired copy of the transcript's own file. Nothing is written until it is saved."""
    done = replace(repair_copy(copy_of(transcript)), originals=tuple(transcript.files))
    if all(thread.file == done.copy.name for thread in transcript.threads):
        return done
    elsewhere = [finding for finding in audit(transcript) if finding.file != done.copy.name]
    return replace(done, left=(*(f for f in done.left if f.file == done.copy.name), *elsewhere))


def repair_copy(copy: WorkingCopy) -> Repair:
    refusal = refusal_finding(copy.transcript.main)
    copy, changes = _rounds(copy)
    # A fault that seems to come back may only have been hidden for a while. A fresh start shows which.
    while changes and copy.findings:
        further, more = _rounds(copy)
        if len(further.findings) >= len(copy.findings):
            break
        copy, changes = further, changes + more
    if refusal and refusal.code is not AuditCode.REFUSED_REQUEST:
        copy = _without_stale_refusals(copy, changes)
    findings = copy.findings
    left = (replace(f, line=copy.original_line(f.line)) if f.file == copy.name else f for f in findings)
    return Repair(copy, tuple(sorted(dict.fromkeys(changes), key=lambda change: change.line)), tuple(left))


def _without_stale_refusals(copy: WorkingCopy, changes: list[RepairChange]) -> WorkingCopy:
    """Once the damage behind a logged error is gone, that error would make the copy look stuck."""
    thread = copy.transcript.main
    refusal = refusal_finding(thread)
    if thread.refused or not refusal or refusal.code is not AuditCode.REFUSED_REQUEST:
        return copy
    log: list[RepairChange] = []
    mended = copy.spliced(conversation.drop_refusals(copy, mender_for(format_named(copy.format_name)), log))
    if not mended or len(mended.findings) >= len(copy.findings):
        return copy
    changes += [replace(change, line=copy.original_line(change.line)) for change in log]
    return mended


def _rounds(copy: WorkingCopy) -> tuple[WorkingCopy, list[RepairChange]]:
    changes: list[RepairChange] = []
    cured: set[_FaultKey] = set()
    for _ in range(_MOST_ROUNDS):
        mended = _round(copy, changes, cured)
        if mended is None:
            break
        cured.update(_faults(copy).keys() - _faults(mended).keys())
        copy = mended
    return copy, changes


def _round(copy: WorkingCopy, changes: list[RepairChange], cured: set[_FaultKey]) -> WorkingCopy | None:
    """Runs the first stage that helps. What a format does without curing anything is not kept."""
    findings = [finding for finding in copy.findings if finding.file == copy.name]
    if not findings:
        return None
    for stage in _STAGES:
        log: list[RepairChange] = []
        mended = copy.spliced(stage(copy, mender_for(format_named(copy.format_name)), findings, log))
        if mended and (stage in _TEXT_STAGES or _helps(_faults(copy), _faults(mended), cured)):
            changes += [replace(change, line=copy.original_line(change.line)) for change in log]
            return mended
    return None


def _helps(before: Counter[_FaultKey], after: Counter[_FaultKey], cured: set[_FaultKey]) -> bool:
    """Whether some sort of fault is fewer, shows only in a later copy, or leads on, and none came back."""
    gone, new = before - after, after - before
    if not cured.isdisjoint(new):
        return False
    for sort in {fault.sort for fault in gone}:
        old_lines, new_lines = ([f.line for f in some.elements() if f.sort == sort] for some in (gone, new))
        if len(new_lines) < len(old_lines) or min(new_lines) > min(old_lines):
            return True
    # A fragment that is still one when closed is dropped in the next round. An added reply is a turn,
    # and so can bring to light earlier prompts that no turn had received.
    return any(fault.code in (AuditCode.FRAGMENT, AuditCode.ROLE_ORDER) for fault in gone)


def _faults(copy: WorkingCopy) -> Counter[_FaultKey]:
    faults: Counter[_FaultKey] = Counter()
    for finding in copy.findings:
        line = copy.original_line(finding.line)
        if finding.entry:
            faults[_FaultKey(finding.code, finding.entry.kind, line, finding.entry.digest)] += 1
        else:
            faults[_FaultKey(finding.code, None, line, 0)] += 1
    # A logged response cannot be mended, and shares its finding with the refused request that sent it back.
    refusals = (thread.refused for thread in copy.transcript.threads if thread.refused)
    return faults + Counter(
        _FaultKey(fault.code, fault.entry.kind, copy.original_line(refusal.line), fault.entry.digest)
        for refusal in refusals
        for fault in (*faults_in(refusal.history), *faults_as_sent(refusal.history))
    )
