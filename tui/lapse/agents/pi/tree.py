"""A session as a tree of records, and the history that any point of it stands for."""

from msgspec import Struct

from lapse.transcript.entry import Entry


class TreeRecord(Struct, eq=False, gc=False):
    """One record. Its parent is always read before it, so no walk can go round in a cycle."""

    parent: "TreeRecord | None"
    position: int
    sections: dict[str, Entry]
    """The system prompt from here on. Nodes share it until one changes it."""
    role: str = ""
    """That of the latest message up to here."""
    entries: list[Entry] = []
    first_kept: "TreeRecord | None" = None
    """Set on a compaction. One that keeps nothing names itself."""
    target: "TreeRecord | None" = None
    """Set on an edit, whose entries stand in for the target's."""


def history_at(leaf: TreeRecord) -> list[Entry]:
    """The newest summary on the path to `leaf`, then all from its first kept record on, as last edited."""
    summary: list[Entry] = []
    newest_first: list[list[Entry]] = []
    edits: dict[TreeRecord, list[Entry]] = {}
    node: TreeRecord | None = leaf
    start = 0
    while node and node.position >= start:
        if node.target:
            edits.setdefault(node.target, node.entries)
        elif not node.first_kept:
            newest_first.append(edits.get(node, node.entries))
        elif not summary:
            summary, start = node.entries, node.first_kept.position
        node = node.parent
    return summary + [entry for entries in reversed(newest_first) for entry in entries]


def is_ancestor(earlier: TreeRecord, leaf: TreeRecord) -> bool:
    node: TreeRecord | None = leaf
    while node and node.position > earlier.position:
        node = node.parent
    return node is earlier
