"""What a repair needs to know of opencode's export. Its messages are left as they are."""

from lapse.agents.opencode import messages
from lapse.transcript.jsonl import Record
from lapse.transcript.mender import Mender, words_of
from lapse.transcript.model import Transcript


class ExportMender(Mender):
    def words_in(self, record: Record, transcript: Transcript) -> str:
        return words_of(messages.entries_in(record))
