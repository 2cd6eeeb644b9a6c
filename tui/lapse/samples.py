"""Finds the sample transcripts that come with Lapse."""

import shutil
from pathlib import Path

import msgspec

from lapse.cache import cache_folder
from lapse.errors import LapseError
from lapse.files import write_atomically


class SampleTranscript(msgspec.Struct, frozen=True):
    """A bundled transcript, as the index lists it."""

    name: str
    description: str

    @property
    def path(self) -> Path:
        """The transcript. Its ledger, if it has one, lies beside it."""
        return _folder() / f"{self.name}.jsonl"

    def fresh_copy(self) -> Path:
        """Returns a copy in the cache, so that the rules and marks of one demo are gone by the next."""
        folder = cache_folder() / "demo" / self.name
        shutil.rmtree(folder, ignore_errors=True)
        for file in _folder().glob(f"{self.name}.*"):
            write_atomically(folder / file.name, file.read_bytes())
        return folder / self.path.name


def list_samples() -> list[SampleTranscript]:
    index = _folder() / "index.json"
    try:
        return msgspec.json.decode(index.read_bytes(), type=list[SampleTranscript])
    except OSError as error:
        raise LapseError.from_os_error(error, index) from error


def find_sample(name: str | None = None) -> SampleTranscript:
    """The sample of that name, or the first."""
    samples = list_samples()
    for sample in samples:
        if name in (None, sample.name):
            return sample
    names = ", ".join(sample.name for sample in samples)
    raise LapseError(f"no sample is named {name!r}; choose from {names}")


def _folder() -> Path:
    """Returns the samples' folder: inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).resolve().parent
    bundled = package / "sample_transcripts"
    if bundled.is_dir():
        return bundled
    return package.parent.parent / bundled.name
