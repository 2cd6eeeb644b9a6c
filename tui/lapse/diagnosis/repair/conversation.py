"""Carries out a plan on the records of a draft, and keeps the links between them whole."""

from collections.abc import Iterator

from lapse.diagnosis.audit.codes import Code
from lapse.diagnosis.repair.draft import Draft, Splice
from lapse.diagnosis.repair.plan import Fix, Plan, Remedy
from lapse.diagnosis.repair.records import Placed, records_of, splices_for
from lapse.diagnosis.repair.result import Change
from lapse.diagnosis.repair.steps import Drop, Merge, Reword, Step, take
from lapse.diagnosis.result import Finding
from lapse.transcript.context import Context
from lapse.transcript.entry import Entry
from lapse.transcript.formats.mending import Edit, Locate, Mender, Slot, SnapshotMender

_FOLLOWED = "relink"


def relink(draft: Draft, mender: Mender, findings: list[Finding], log: list[Change]) -> Iterator[Splice]:
    broken = {finding.line for finding in findings if finding.code == Code.BROKEN_CHAIN}

    def slots() -> Iterator[Placed]:
        for record, place in records_of(draft, mender):
            mender.follow(slot := Slot(record, adrift=place.line in broken))
            if slot.dropped:
                log.append(Change(Code.BROKEN_CHAIN, place.line, "left out an edit of a missing record"))
            elif slot.changed:
                log.append(Change(Code.BROKEN_CHAIN, place.line, "linked the record to one before it"))
            yield place, slot

    return splices_for(draft, slots() if broken else ())


def apply(
    remedies: dict[str, Remedy], draft: Draft, mender: Mender, findings: list[Finding], log: list[Change]
) -> Iterator[Splice]:
    fixes = _fixes(remedies, draft, findings)
    steps = sorted(((step, n) for n, (_, fix) in enumerate(fixes) for step in fix.steps), key=_order)
    taken: set[int] = set()

    def edit(mender: Mender, locate: Locate) -> None:
        taken.update(number for step, number in steps if take(step, mender, locate))

    if not steps:
        return
    if isinstance(mender, SnapshotMender):
        yield from splices_for(draft, _edited_snapshots(draft, mender, edit))
    else:
        edit(mender, (edited := _Edited(draft, mender)).locate)
        yield from splices_for(draft, edited.among_all(log) if taken else ())
    log += [
        Change(finding.code, finding.line, fix.message)
        for n, (finding, fix) in enumerate(fixes)
        if n in taken
    ]


def _fixes(remedies: dict[str, Remedy], draft: Draft, findings: list[Finding]) -> list[tuple[Finding, Fix]]:
    """One for each entry. If it has a second fault, the next round finds that."""
    wanted = {f.entry: f for f in reversed(findings) if f.entry and f.code in remedies}
    threads = draft.transcript.threads if wanted else ()
    call_ids = {entry.call_id for thread in threads for _, entry in thread.entries()}
    plans = {thread.id: Plan(thread, call_ids) for thread in threads}
    return [
        (f, remedies[f.code](plans[f.thread].scene(entry, f.turns.start)))
        for entry, f in reversed(wanted.items())
    ]


def _order(numbered: tuple[Step, int]) -> tuple[int, int]:
    """Steps that renumber the parts of a record come after those that do not, and go from its end."""
    step = numbered[0]
    if isinstance(step, Merge):
        return 2, 0
    return (1, -step.entry.part) if isinstance(step, Drop | Reword) else (0, 0)


def _edited_snapshots(draft: Draft, mender: SnapshotMender, edit: Edit) -> Iterator[Placed]:
    threads = draft.transcript.threads
    contexts = {turn.line: turn.context for thread in threads for turn in thread.turns}
    for refusal in filter(None, (thread.refused for thread in threads)):
        contexts[refusal.line] = Context(refusal.history, len(refusal.history))
    for record, place in records_of(draft, mender):
        if context := contexts.get(place.line):
            yield place, Slot(record, changed=mender.edit(record, context.without_preamble(), edit))


class _Edited:
    """The few records that a plan touches. All others only stream past."""

    def __init__(self, draft: Draft, mender: Mender) -> None:
        self._draft, self._mender = draft, mender
        self._slots: dict[int, Slot] = {}

    def locate(self, entry: Entry) -> tuple[Slot, int] | None:
        if entry.file != self._draft.name:
            return None
        if entry.place.key not in self._slots:
            if not isinstance(record := entry.record(), dict):
                return None
            self._slots[entry.place.key] = Slot(record)
        return self._mender.locate(self._slots[entry.place.key], entry.part)

    def among_all(self, log: list[Change]) -> Iterator[Placed]:
        for record, place in records_of(self._draft, self._mender):
            slot = self._slots.get(place.key) or Slot(record)
            self._mender.follow(slot)
            if slot.touched and place.key not in self._slots:
                log.append(Change(_FOLLOWED, place.line, "updated its link to a record that was repaired"))
            yield place, slot
