"""Where a repro may be written, and how it gets there whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lapse.errors import LapseError
from lapse.export.repro.manifest import MANIFEST


def check_repro_destination(out: Path, overwrite: bool) -> None:
    """Raises if a repro there would be refused, which is worth knowing before paying for runs."""
    try:
        if os.path.lexists(out) and not out.is_dir():
            raise LapseError("is not a folder; name the folder to write", out)
        if out.is_dir() and any(out.iterdir()):
            if not (out / MANIFEST).is_file():
                raise LapseError("holds other files, and only a repro is replaced; name another folder", out)
            if not overwrite:
                raise LapseError("already holds a repro; name another folder, or pass --force", out)
        above = next(folder for folder in _real(out).parents if folder.exists())
        if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
            raise LapseError(f"cannot be written, as {above} is no folder that you may write in", out)
    except OSError as error:
        raise LapseError.from_os_error(error, out) from error


@contextmanager
def drafted(out: Path, overwrite: bool) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block ends well."""
    target = _real(out)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".lapse-repro-", dir=target.parent) as scratch:
            draft, former = Path(scratch, "draft"), Path(scratch, "former")
            draft.mkdir()
            yield draft
            check_repro_destination(out, overwrite)
            try:
                if target.exists():
                    target.rename(former)
                draft.rename(target)
            finally:
                if former.exists() and not target.exists():
                    former.rename(target)
    except OSError as error:
        raise LapseError.from_os_error(error, out) from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
