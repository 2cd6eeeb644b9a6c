"""What a repair changed and what it could not, and how it is saved."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from lapse.diagnosis.repair.working_copy import WorkingCopy
from lapse.diagnosis.result import Finding
from lapse.files import check_free, check_not_transcript, write_atomically
from lapse.units import counted


class RepairChange(Struct, frozen=True):
    code: str
    """That of the finding that called for it."""
    line: int
    message: str
    removed: str = ""
    """All of a torn line, or of a logged error, that was left out."""


class Repair(Struct, frozen=True, eq=False):
    """A repaired copy, its changes, and the findings that are left. Lines are those of the original."""

    copy: WorkingCopy
    changes: tuple[RepairChange, ...]
    left: tuple[Finding, ...]
    originals: tuple[Path, ...] = ()
    """The transcript's files, which the copy may not replace."""

    def save(self, out: Path, *, force: bool = False) -> None:
        check_destination(self.originals, out, force=force)
        write_atomically(out, self.copy.data.blocks(), overwrite=force, private=True)

    def sentence(self, out: Path, verb: str = "Wrote") -> str:
        changes = counted(len(self.changes), "change") if self.changes else "no change"
        written = f"{verb} {out} with {changes}."
        if self.left:
            return f"{written} It is not clean: {counted(len(self.left), 'finding')} cannot be repaired."
        return f"{written} It is clean."

    def lines(self) -> list[str]:
        """Lists what is left and then what was changed, since a long list is cut short."""
        left = [f"line {f.line}: {f.code}: not repaired: {self.why_left(f)}" for f in self.left]
        return left + [f"line {change.line}: {change.code}: {change.message}" for change in self.changes]

    def why_left(self, finding: Finding) -> str:
        if finding.file != self.copy.name:
            return f"it is in {finding.file}; repair that file by itself"
        return f"Lapse has no repair for it here, in the format {self.copy.format_name}"


def check_destination(originals: Iterable[Path], out: Path, *, force: bool) -> None:
    check_not_transcript(out, originals)
    check_free(out, force)
