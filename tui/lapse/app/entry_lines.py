"""Turns entries and evidence into lines: text as text, and edits as diffs."""

from collections.abc import Iterator
from itertools import islice

from lapse.app.theme import Colours
from lapse.app.widgets.lines import Line, line
from lapse.rules.timeline import Evidence
from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.captions import call_body, entry_label, short_path
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.tools import bare_output
from lapse.units import counted, short_count

_PREVIEW_LINES = {Kind.RESULT: 12, Kind.INJECTED: 2, Kind.SYSTEM: 2, Kind.REASONING: 6, Kind.STEERING: 12}
_USUAL_PREVIEW_LINES = 60
_PREVIEW_CHARACTERS = 8000


def entry_lines(entry: Entry, project: str, colours: Colours) -> Iterator[Line]:
    """Yields a heading and a preview. Enter on any of the lines opens the whole entry."""
    label = (entry_label(entry), f"bold {entry_colour(entry, colours)}")
    yield line(label, (f"  line {entry.line} · ~{short_count(entry.tokens)}", colours.muted), target=entry)
    most = _PREVIEW_LINES.get(entry.kind, _USUAL_PREVIEW_LINES)
    is_diff = any(isinstance(action, Edit) for action in entry.actions)
    usual = colours.muted if entry.kind in _PREVIEW_LINES else ""
    whole = content_text(entry, project).strip("\n")
    shown = whole[:_PREVIEW_CHARACTERS].split("\n")[:most]
    for text in (each.removesuffix("\r") for each in shown):
        style = diff_style(text, colours) if is_diff else usual
        yield line((text, style), target=entry, indent=1, quote=own_words(text, entry))
    rest = whole.count("\n") + 1 - len(shown)
    if rest:
        more = f"… {counted(rest, 'more line')}; Enter opens it"
        yield line((more, f"italic {colours.muted}"), target=entry, indent=1)


def entry_colour(entry: Entry, colours: Colours) -> str:
    if entry.failed:
        return colours.bad
    if entry.kind is Kind.CALL:
        return colours.accent
    by_kind = {Kind.PROMPT: colours.good, Kind.SUMMARY: colours.warning, Kind.REPLY: colours.special}
    return by_kind.get(entry.kind, colours.muted)


def readable_text(entry: Entry, project: str) -> str:
    """Returns a call's commands and diffs, or else its arguments, and any other text as it was sent."""
    if entry.kind is not Kind.CALL:
        return entry.text
    parts: list[str] = []
    for action in entry.actions:
        if isinstance(action, Command):
            parts.append(f"$ {action.text}")
        elif isinstance(action, Edit):
            paths = " → ".join(short_path(path, project) for path in action.paths)
            parts += [f"@@ {action.kind} {paths}", *islice(action.diff_lines(), 1, None)]
    return "\n".join(parts) or call_body(entry, project)


def content_text(entry: Entry, project: str) -> str:
    """Returns the readable text, without what an agent wraps around a tool's output."""
    if entry.kind is Kind.RESULT:
        return bare_output(entry.text)
    return readable_text(entry, project)


def own_words(shown: str, entry: Entry) -> str:
    """Strips a line of `readable_text` down to what the transcript says, for a rule to quote."""
    if not entry.actions and entry.kind is not Kind.CALL:
        return shown
    if all(isinstance(action, Read) for action in entry.actions) or shown.startswith(("@@", "-")):
        return ""
    return shown.removeprefix("+").removeprefix("$ ").strip()


def diff_style(text: str, colours: Colours) -> str:
    if text.startswith(("@@", "+++ ", "--- ")):
        return colours.accent
    return {"+": colours.good, "-": colours.bad}.get(text[:1], "")


def evidence_lines(label: str, evidence: Evidence | None, colours: Colours) -> Iterator[Line]:
    """Yields a line such as "before, prompt at line 12: Never use a global lock", if there is evidence."""
    if evidence:
        entry = evidence.entry
        where = (f"{label}, {entry.kind} at line {entry.line}: ", colours.muted)
        yield line(where, evidence.sentence, target=entry, indent=2, quote=evidence.sentence)
