"""What a repair needs to know of an ATIF trajectory. Its steps are left as they are."""

from lapse.transcript.formats.atif import steps
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import Mender, words_of
from lapse.transcript.model import Transcript


class StepMender(Mender):
    list_key = "steps"

    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(steps.entries_in(record))
