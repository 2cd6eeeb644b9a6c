"""What a repair changed and what it could not, and how it is saved."""

import os
from pathlib import Path

from msgspec import Struct

from lapse.diagnosis.repair.draft import Draft
from lapse.diagnosis.result import Finding
from lapse.errors import LapseError
from lapse.files import check_free, write_atomically
from lapse.units import counted


class Change(Struct, frozen=True):
    code: str
    """That of the finding that called for it."""
    line: int
    message: str
    removed: str = ""
    """All of a torn line that was left out."""


class Repair(Struct, frozen=True, eq=False):
    """Lines are those of the original."""

    copy: Draft
    changes: tuple[Change, ...]
    left: tuple[Finding, ...]

    def save(self, out: Path, *, force: bool = False) -> None:
        check_destination(self.copy.path, out, force=force)
        write_atomically(out, self.copy.data.blocks(), overwrite=force, private=True)

    def sentence(self, out: Path, verb: str = "Wrote") -> str:
        written = (
            f"{verb} {out} with {counted(len(self.changes), 'change') if self.changes else 'no change'}."
        )
        if self.left:
            return f"{written} It is not clean: {counted(len(self.left), 'finding')} cannot be repaired."
        return f"{written} It is clean."

    def lines(self) -> list[str]:
        """What is left comes first, since a long list is cut short."""
        left = [f"line {f.line}: {f.code}: not repaired: {self.why_left(f)}" for f in self.left]
        return left + [f"line {change.line}: {change.code}: {change.message}" for change in self.changes]

    def why_left(self, finding: Finding) -> str:
        if finding.file != self.copy.name:
            return f"it is in {finding.file}; repair that file by itself"
        return f"Lapse has no repair for it here, in the format {self.copy.format_name}"


def check_destination(source: Path, out: Path, *, force: bool) -> None:
    if not force and os.path.realpath(out) == os.path.realpath(source):
        raise LapseError("is the transcript itself; name another file, or pass --force to replace it", out)
    check_free(out, force)
