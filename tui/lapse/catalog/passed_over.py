"""Why a file or folder gave no session, and the sentence that counts them."""

from collections import Counter
from enum import StrEnum

from lapse.units import counted


class PassedOver(StrEnum):
    """A reason. Its value is its key in JSON."""

    UNREADABLE = "unreadable"
    OTHER_FORMAT = "other_format"
    OTHER_NAME = "other_name"
    SIDE_FILE = "side_file"
    SHUT_FOLDER = "shut_folder"
    LINKED_FOLDER = "linked_folder"
    PACKAGE_FOLDER = "package_folder"


_FILES = {
    PassedOver.UNREADABLE: "unreadable",
    PassedOver.OTHER_FORMAT: "in no known format",
    PassedOver.OTHER_NAME: "not named like a transcript",
    PassedOver.SIDE_FILE: "kept beside a session by its agent",
}
_FOLDERS = {
    PassedOver.SHUT_FOLDER: "closed to you",
    PassedOver.LINKED_FOLDER: "behind a link",
    PassedOver.PACKAGE_FOLDER: "of git, packages or caches",
}


def passed_over_sentence(counts: Counter[PassedOver]) -> str:
    """Returns a sentence such as `Passed over 3 files (1 unreadable, 2 in no known format).`, or nothing."""
    parts = []
    for noun, wordings in (("file", _FILES), ("folder", _FOLDERS)):
        reasons = [f"{counts[reason]:,} {wording}" for reason, wording in wordings.items() if counts[reason]]
        total = counted(sum(counts[reason] for reason in wordings), noun)
        if len(reasons) == 1:
            parts.append(f"{total} ({reasons[0].partition(' ')[2]})")
        elif reasons:
            parts.append(f"{total} ({', '.join(reasons)})")
    if not parts:
        return ""
    return f"Passed over {' and '.join(parts)}."


def passed_over_json(counts: Counter[PassedOver]) -> dict[str, int]:
    return {reason.value: counts[reason] for reason in PassedOver}
