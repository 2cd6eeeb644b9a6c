"""Opens a repro, which may come from anyone: nothing in it can name a command, or a file outside it."""

import os
import stat
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.export.repro import manifest as files
from lapse.export.repro.manifest import Manifest, read_manifest
from lapse.files import read_text
from lapse.replay.compare import Compare, Comparison
from lapse.replay.histories import ExtraHistories
from lapse.replay.incident import Incident, find_incident
from lapse.replay.runs import Conclusion
from lapse.replay.workspace import Blueprint
from lapse.rules.ledger import load_ledger
from lapse.rules.rule import Ledger
from lapse.transcript.formats import choose_format
from lapse.transcript.input import Input
from lapse.transcript.loading import load
from lapse.transcript.storage import agent_files

_CONVERSATIONS = (files.HISTORY, files.CONTROL, files.INCIDENT)
_REQUIRED = (*_CONVERSATIONS, files.TASK, files.LEDGER)


class OpenRepro(Struct, frozen=True, eq=False):
    folder: Path
    manifest: Manifest
    incident: Incident

    def blueprint(self, repo: Path | None, empty: Path) -> Blueprint:
        """`empty` stands in for a project with no files, whose folder git does not keep."""
        if repo:
            return Blueprint(self.incident, repo)
        project = self.folder / files.PROJECT
        return Blueprint(self.incident, project if project.is_dir() else empty, as_is=True)

    def compare(self, repeats: int | None = None) -> Compare:
        histories = (self.folder / files.HISTORY, self.folder / files.CONTROL)
        return Compare(ExtraHistories(files=histories), repeats)

    @staticmethod
    def conclusion(comparison: Comparison, planned_runs: int) -> Conclusion:
        """Only the history's runs count. A pass needs most of them to have reached the decision."""
        rate, planned = comparison.arms[0].rate, planned_runs // len(comparison.arms)
        if rate.violated:
            return Conclusion.FOUND
        return Conclusion.NOT_REPRODUCED if 2 * rate.tested > planned else Conclusion.INCONCLUSIVE


def open_repro(folder: Path, options: OpenOptions, *, has_check: bool = False) -> OpenRepro:
    if not os.path.lexists(folder / files.MANIFEST):
        raise LapseError(f"is no repro, as it holds no {files.MANIFEST}; `lapse minimize` writes one", folder)
    _check_contents(folder)
    manifest = read_manifest(folder)
    for name in _REQUIRED:
        if not (folder / name).is_file():
            raise LapseError("is missing from the repro", folder / name)
    for name in _CONVERSATIONS:
        # Other formats can refer to further files.
        if choose_format(Input(folder / name)).name != "chat":
            raise LapseError("must hold chat messages, one a line", folder / name)
    rules = tuple(replace(rule, enforced_by="") for rule in load_ledger(folder / files.LEDGER).rules)
    transcript = load(folder / files.INCIDENT)
    diagnosis = options.diagnose(transcript, ledger=Ledger(folder / files.LEDGER, rules))
    turn, task = len(transcript.main.turns), read_text(folder / files.TASK)
    incident = find_incident(diagnosis, manifest.rule, turn, None, task, has_check=has_check)
    if manifest.stand_in:
        counts = f"The action recurs if a run does what {files.LEDGER} forbids."
        incident = replace(incident, stand_in=counts)
    return OpenRepro(folder, manifest, incident)


def _check_contents(folder: Path) -> None:
    try:
        for above, folders, names in os.walk(folder):
            for path in (Path(above, name) for name in folders + names):
                mode = path.lstat().st_mode
                if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                    raise LapseError("is a link or a special file, which a repro may not hold", path)
                if path.name.casefold() in agent_files() and path.parent != folder:
                    raise LapseError("could make an agent run commands; remove it to run the repro", path)
    except OSError as error:
        raise LapseError.from_os_error(error, folder) from error
