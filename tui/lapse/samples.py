"""Finds the sample transcripts that come with Lapse."""

from pathlib import Path

import msgspec

from lapse.errors import LapseError


class Sample(msgspec.Struct, frozen=True):
    name: str
    description: str

    @property
    def path(self) -> Path:
        """The transcript. Its ledger lies beside it."""
        return _folder() / f"{self.name}.jsonl"


def list_samples() -> list[Sample]:
    index = _folder() / "index.json"
    try:
        return msgspec.json.decode(index.read_bytes(), type=list[Sample])
    except OSError as error:
        raise LapseError.from_os_error(error, index) from error


def find_sample(name: str | None = None) -> Sample:
    """The sample of that name, or the first."""
    samples = list_samples()
    for sample in samples:
        if name in (None, sample.name):
            return sample
    names = ", ".join(sample.name for sample in samples)
    raise LapseError(f"no sample is named {name!r}; choose from {names}")


def _folder() -> Path:
    """Inside the package when it came from a wheel, and at the top of the repository in a checkout."""
    package = Path(__file__).resolve().parent
    bundled = package / "sample_transcripts"
    return bundled if bundled.is_dir() else package.parent.parent / bundled.name
