"""Writes every sample, and the index that lists them."""

import json
from argparse import ArgumentParser
from pathlib import Path

from .stories import aborted_stream, buried_rule, draft, global_lock, skill_listing

SAMPLES = (
    global_lock.SAMPLE,
    buried_rule.SAMPLE,
    aborted_stream.SAMPLE,
    draft.PUBLISHED,
    draft.PINNED,
    skill_listing.SAMPLE,
)


def write_samples(folder: Path) -> None:
    index = [{"name": sample.name, "description": sample.description} for sample in SAMPLES]
    files = {"index.json": json.dumps(index, indent=2) + "\n"}
    for sample in SAMPLES:
        files |= sample.files()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode())


if __name__ == "__main__":
    parser = ArgumentParser("python -m sample_transcripts.generator", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent.parent)
    write_samples(parser.parse_args().folder)
