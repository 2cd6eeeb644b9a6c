"""What a session changed, in the words that the app and the CLI both show."""

from collections.abc import Iterator

from lapse.diagnosis.changes import Call, Change, ChangedFile, Changes
from lapse.diagnosis.commits import Commit, Outcome, Push
from lapse.printable import one_line
from lapse.transcript.actions import Command, near_changes
from lapse.units import counted

OUTSIDE, GIT, UNREAD = "Outside the project", "Commits and pushes", "Commands that could not be read"
_VERBS = {"write": "wrote", "append": "appended", "modify": "edited", "delete": "deleted", "move": "moved"}
_DOUBTS = {Outcome.DONE: "", Outcome.UNCONFIRMED: " (unconfirmed)", Outcome.FAILED: " (the command failed)"}
_SHORT_HASH = 8
_CONTEXT_LINES = 2


def overview(changes: Changes) -> str:
    """Counts the files, the commits and the pushes, leaving out the commits and pushes that failed."""
    inside = [file for file in changes.files if file.in_project]
    added, removed = sum(file.added for file in inside), sum(file.removed for file in inside)
    events = [event for _, event in changes.git if event.outcome is not Outcome.FAILED]
    commits = sum(isinstance(event, Commit) for event in events)
    outside, pushes = len(changes.files) - len(inside), len(events) - commits
    parts = [
        (len(inside), f"{counted(len(inside), 'file')} {line_counts(added, removed)}".strip()),
        (outside, f"{counted(outside, 'file')} outside the project"),
        (commits, counted(commits, "commit")),
        (pushes, counted(pushes, "push", "pushes")),
    ]
    return " · ".join(text for count, text in parts if count) or "The log shows no changes."


def line_counts(added: int, removed: int) -> str:
    return " ".join(f"{sign}{count:,}" for sign, count in (("+", added), ("−", removed)) if count)


def file_note(file: ChangedFile) -> str:
    """Says that a file is gone, or else how often it was edited."""
    last = file.changes[-1]
    if all(change.outcome is not Outcome.DONE for change in file.changes):
        return "unconfirmed"
    if last.outcome is Outcome.DONE and last.edit.kind == "delete":
        return "deleted"
    if last.outcome is Outcome.DONE and last.edit.paths[-1] != file.path:
        return "moved"
    return counted(len(file.changes), "edit")


def place(call: Call) -> str:
    if call.thread.parent:
        return f"turn {call.turn.number} of subagent {one_line(call.thread.title or call.thread.id, 40)}"
    return f"turn {call.turn.number}"


def change_sentence(change: Change) -> str:
    """Says what an edit did, as in `wrote in the shell (the command failed)`."""
    edit, sentence = change.edit, _VERBS[change.edit.kind]
    if edit.moved_to:
        sentence += f" {edit.path} to {edit.moved_to}"
    if any(hunk.everywhere for hunk in edit.hunks):
        sentence += " at every match"
    if any(isinstance(action, Command) for action in change.call.entry.actions):
        sentence += " in the shell"
    if not edit.hunks and edit.kind not in ("delete", "move"):
        sentence += "; the log has no diff"
    return sentence + _DOUBTS[change.outcome]


def diff_of(change: Change) -> Iterator[str]:
    """An edit's diff, with `@@` between its hunks. Logs hold no line numbers for them."""
    for number, hunk in enumerate(change.edit.hunks):
        if number:
            yield "@@"
        lines = list(hunk.diff_lines())
        changed = [index for index, line in enumerate(lines) if not line.startswith(" ")]
        if changed:
            lines = lines[max(0, changed[0] - _CONTEXT_LINES) : changed[-1] + 1 + _CONTEXT_LINES]
        yield from near_changes(lines)


def git_label(event: Commit | Push) -> str:
    if isinstance(event, Push):
        return "force-push" if event.forced else "push"
    return "amend" if event.amends else "commit"


def git_sentence(event: Commit | Push) -> str:
    """Says what was committed or pushed. A doubt comes first, so that a narrow screen cannot cut it off."""
    if isinstance(event, Commit):
        words = [event.hash[:_SHORT_HASH], event.subject or "(no message in the log)"]
    else:
        words = [f"to delete {event.target}" if event.deletes else event.target, event.hash[:_SHORT_HASH]]
    if event.outcome is not Outcome.DONE:
        words.insert(0, f"({event.outcome})")
    return one_line(" ".join(words))


def gaps_sentence(changes: Changes) -> str:
    """Says why the session may have changed more than is listed, if it may."""
    found = []
    if changes.unread:
        found.append(f"{counted(len(changes.unread), 'command')} could not be read")
    if changes.unlogged_subagents:
        found.append(f"no log was found for {counted(changes.unlogged_subagents, 'subagent')}")
    if not found:
        return ""
    return f"There may be more: {', and '.join(found)}."


def left_out_sentence(changes: Changes) -> str:
    return f"Left out: {counted(changes.left_out, 'refused or failed call')}"
