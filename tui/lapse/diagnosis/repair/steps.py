"""The steps that a plan is made of. Each says what it does to an entry in terms of a `Mender`."""

from msgspec import Struct

from lapse.transcript.entry import Entry
from lapse.transcript.mender import CannotMend, Locate, Mender, Slot
from lapse.transcript.wire.images import images_in


class Drop(Struct, frozen=True):
    entry: Entry


class Close(Struct, frozen=True):
    entry: Entry
    note: str


class Rename(Struct, frozen=True):
    entry: Entry
    call_id: str


class Reword(Struct, frozen=True):
    entry: Entry
    text: str


class ReplaceImages(Struct, frozen=True):
    """Puts a note in place of each of the record's images that is not what its label says."""

    entry: Entry
    note: str


class Merge(Struct, frozen=True):
    entry: Entry
    into: Entry


class AddResult(Struct, frozen=True):
    entry: Entry
    """The one that the result is to follow."""
    call: Entry
    result: Entry
    before: Entry
    """A request that ends before this entry was not yet damaged."""


class AddReply(Struct, frozen=True):
    entry: Entry
    text: str
    before: Entry


Step = Drop | Close | Rename | Reword | ReplaceImages | Merge | AddResult | AddReply


def take(step: Step, mender: Mender, locate: Locate) -> bool:
    """Takes the step, and says whether it could: its entries may be absent, or the format may decline."""
    spot = locate(step.entry)
    if spot is None or spot[0].dropped:
        return False
    try:
        return _take_at(step, *spot, mender, locate)
    except CannotMend:
        return False


def _take_at(step: Step, slot: Slot, part: int, mender: Mender, locate: Locate) -> bool:
    match step:
        case AddResult():
            if locate(step.before) is None:
                return False
            mender.add_result(slot, step.call, step.result)
            return True
        case AddReply():
            second = locate(step.before)
            if second:
                mender.add_reply(slot, second[0], step.text)
            return second is not None
        case Drop():
            slot.dropped = not mender.drop(slot.record, part)
        case Close():
            mender.close(slot.record, part, step.note)
        case Rename():
            mender.rename(slot.record, part, step.call_id)
        case Reword():
            mender.turn_into_text(slot.record, part, step.text)
        case ReplaceImages():
            note = mender.text_block(step.note)
            for image in images_in(slot.record):
                if image.is_mislabelled:
                    image.block.clear()
                    image.block.update(note)
        case Merge():
            target, _ = locate(step.into) or (slot, 0)
            if target is slot or target.dropped:
                return False
            slot.dropped = not mender.merge(slot.record, target.record)
            target.changed = True
    slot.changed = True
    return True
