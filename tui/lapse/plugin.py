"""All that another package imports to add an agent to Lapse. docs/plugins.md describes each name."""

from lapse.registry import Agent
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.cli import CliAdapter
from lapse.rules.judges.models import Call, PlainModel
from lapse.transcript.dialect import Dialect
from lapse.transcript.entry import Entry, Kind, Place
from lapse.transcript.formats.base import LineReader
from lapse.transcript.formats.head import FileHead
from lapse.transcript.formats.resumable import SessionWriter
from lapse.transcript.model import CompactionKind
from lapse.transcript.permissions import Denial, Forbidden
from lapse.transcript.steering import Steering
from lapse.transcript.storage import Glance, Storage
from lapse.transcript.tool_arguments import edit_actions, read_actions, shell_actions, write_actions
from lapse.transcript.tools import call_entry, result_entry

__all__ = [
    "Agent",
    "Call",
    "CliAdapter",
    "CompactionKind",
    "Denial",
    "Dialect",
    "Entry",
    "FileHead",
    "Forbidden",
    "Glance",
    "Job",
    "Kind",
    "LineReader",
    "Place",
    "PlainModel",
    "RunOutput",
    "SessionWriter",
    "Steering",
    "Storage",
    "call_entry",
    "edit_actions",
    "read_actions",
    "result_entry",
    "shell_actions",
    "write_actions",
]
