"""Carries out a plan on the records of a copy, and keeps the links between them whole."""

from collections.abc import Iterator

from lapse.diagnosis.audit.provider_error import standing_refusals
from lapse.diagnosis.repair.plan import Fix, Fixer, Histories
from lapse.diagnosis.repair.records import Placed, followed, records_of, splices_for
from lapse.diagnosis.repair.result import RepairChange
from lapse.diagnosis.repair.steps import Drop, Merge, Reword, Step, take
from lapse.diagnosis.repair.working_copy import Splice, WorkingCopy
from lapse.diagnosis.result import Finding
from lapse.transcript.context import Context
from lapse.transcript.entry import Entry, Place
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import Locate, Mend, Mender, Slot, SnapshotMender
from lapse.transcript.model import AuditCode

_RELINK_CODE = "relink"


def relink(
    copy: WorkingCopy, mender: Mender, findings: list[Finding], log: list[RepairChange]
) -> Iterator[Splice]:
    broken = {finding.line for finding in findings if finding.code == AuditCode.BROKEN_CHAIN}

    def slots() -> Iterator[Placed]:
        for place, slot in followed(copy, mender, lambda record, at: Slot(record, adrift=at.line in broken)):
            if slot.dropped:
                log.append(
                    RepairChange(AuditCode.BROKEN_CHAIN, place.line, "left out an edit of a missing record")
                )
            elif slot.changed:
                log.append(
                    RepairChange(AuditCode.BROKEN_CHAIN, place.line, "linked the record to one before it")
                )
            yield place, slot

    if broken:
        yield from splices_for(copy, slots())


def drop_refusals(copy: WorkingCopy, mender: Mender, log: list[RepairChange]) -> Iterator[Splice]:
    """Leaves out the logged errors on which the session was stuck. No agent sends them to its model."""
    errors = {error.place.key: error for error in standing_refusals(copy.transcript.main)}
    for error in errors.values():
        message = "left out the logged error, whose cause was repaired"
        log.append(RepairChange(AuditCode.REFUSED_REQUEST, error.place.line, message, error.text))
    return splices_for(
        copy, followed(copy, mender, lambda record, at: Slot(record, dropped=at.key in errors))
    )


def apply(
    fixers: dict[AuditCode, Fixer],
    copy: WorkingCopy,
    mender: Mender,
    findings: list[Finding],
    log: list[RepairChange],
) -> Iterator[Splice]:
    fixes = _fixes(fixers, copy, findings)
    steps = sorted(((step, n) for n, (_, fix) in enumerate(fixes) for step in fix.steps), key=_order)
    taken: set[int] = set()

    def edit(mender: Mender, locate: Locate) -> None:
        taken.update(number for step, number in steps if take(step, mender, locate))

    if not steps:
        return
    if isinstance(mender, SnapshotMender):
        yield from splices_for(copy, _edited_snapshots(copy, mender, edit))
    else:
        edited = _EditedRecords(copy, mender)
        edit(mender, edited.locate)
        if taken:
            yield from splices_for(copy, edited.among_all(log))
    log += [
        RepairChange(finding.code, finding.line, fix.message)
        for n, (finding, fix) in enumerate(fixes)
        if n in taken
    ]


def _fixes(
    fixers: dict[AuditCode, Fixer], copy: WorkingCopy, findings: list[Finding]
) -> list[tuple[Finding, Fix]]:
    """Plans one fix for each entry. If it has a second fault, the next round finds that."""
    wanted = {f.entry: f for f in reversed(findings) if f.entry and f.code in fixers}
    if not wanted:
        return []
    threads = copy.transcript.threads
    call_ids = {entry.call_id for thread in threads for _, entry in thread.entries()}
    histories = {thread.id: Histories(thread, call_ids) for thread in threads}
    return [
        (f, fixers[f.code](histories[f.thread].locate(entry, f.turns.start)))
        for entry, f in reversed(wanted.items())
    ]


def _order(numbered: tuple[Step, int]) -> tuple[int, int]:
    """Sorts the steps that renumber a record's parts after those that do not, and from the record's end."""
    step = numbered[0]
    if isinstance(step, Merge):
        return 2, 0
    if isinstance(step, Drop | Reword):
        return 1, -step.entry.part
    return 0, 0


def _edited_snapshots(copy: WorkingCopy, mender: SnapshotMender, edit: Mend) -> Iterator[Placed]:
    threads = copy.transcript.threads
    contexts = {turn.line: turn.context for thread in threads for turn in thread.turns}
    for refusal in filter(None, (thread.refused for thread in threads)):
        contexts[refusal.line] = Context(refusal.history, len(refusal.history))
    for record, place in records_of(copy, mender):
        context = contexts.get(place.line)
        if context:
            yield place, Slot(record, changed=mender.edit(record, context.without_preamble(), edit))


class _EditedRecords:
    """The few records that a plan touches. All others only stream past."""

    def __init__(self, copy: WorkingCopy, mender: Mender) -> None:
        self._copy, self._mender = copy, mender
        self._slots: dict[int, Slot] = {}

    def locate(self, entry: Entry) -> tuple[Slot, int] | None:
        if entry.file != self._copy.name:
            return None
        if entry.place.key not in self._slots:
            record = entry.record()
            if not isinstance(record, dict):
                return None
            self._slots[entry.place.key] = Slot(record)
        return self._mender.locate(self._slots[entry.place.key], entry.part)

    def among_all(self, log: list[RepairChange]) -> Iterator[Placed]:
        for place, slot in followed(self._copy, self._mender, self._slot_of):
            if slot.touched and place.key not in self._slots:
                log.append(
                    RepairChange(_RELINK_CODE, place.line, "updated its link to a record that was repaired")
                )
            yield place, slot

    def _slot_of(self, record: Record, place: Place) -> Slot:
        return self._slots.get(place.key) or Slot(record)
