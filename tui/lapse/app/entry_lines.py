"""Entries and evidence as lines of a document: text as text, and edits as diffs."""

from collections.abc import Iterable, Iterator
from itertools import islice

from lapse.app.look import Colours
from lapse.app.widgets.document import Line, line
from lapse.rules.timeline import Evidence
from lapse.transcript.actions import Command, Edit
from lapse.transcript.captions import entry_label, short_path
from lapse.transcript.entry import Entry, Kind
from lapse.units import counted, short_count

_PREVIEW_LINES = {Kind.RESULT: 12, Kind.INJECTED: 2, Kind.SYSTEM: 2, Kind.REASONING: 6, Kind.STEERING: 12}
_USUAL_PREVIEW_LINES = 60
_PREVIEW_CHARACTERS = 8000


def entry_lines(entry: Entry, project: str, colours: Colours) -> Iterator[Line]:
    """A heading and a preview. Enter on any of the lines opens the whole entry."""
    facts = f"  line {entry.line} · ~{short_count(entry.tokens)}"
    yield line(
        (entry_label(entry), f"bold {entry_colour(entry, colours)}"), (facts, colours.muted), target=entry
    )
    most = _PREVIEW_LINES.get(entry.kind, _USUAL_PREVIEW_LINES)
    is_diff = any(isinstance(action, Edit) for action in entry.actions)
    usual = colours.muted if entry.kind in _PREVIEW_LINES else ""
    whole = readable_text(entry, project).strip("\n")
    shown = list(islice(whole[:_PREVIEW_CHARACTERS].split("\n"), most))
    for text in (each.removesuffix("\r") for each in shown):
        row = line((text, diff_style(text, colours) if is_diff else usual), target=entry, indent=1)
        yield row._replace(quote=own_words(text, entry))
    if rest := whole.count("\n") + 1 - len(shown):
        yield line(
            (f"… {counted(rest, 'more line')}; Enter opens it", f"italic {colours.muted}"),
            target=entry,
            indent=1,
        )


def entry_colour(entry: Entry, colours: Colours) -> str:
    if entry.failed:
        return colours.bad
    by_kind = {Kind.PROMPT: colours.good, Kind.SUMMARY: colours.warning, Kind.REPLY: colours.special}
    return by_kind.get(entry.kind, colours.accent if entry.kind is Kind.CALL else colours.muted)


def readable_text(entry: Entry, project: str) -> str:
    """A call that edits files or runs commands is shown as those, and all else as it was sent."""
    parts: list[str] = []
    for action in entry.actions:
        if isinstance(action, Command):
            parts.append(f"$ {action.text}")
        elif isinstance(action, Edit):
            paths = " → ".join(short_path(path, project) for path in action.paths)
            parts += [f"@@ {action.kind} {paths}", *islice(action.diff_lines(), 1, None)]
    return "\n".join(parts) or entry.text


def own_words(shown: str, entry: Entry) -> str:
    """A line of `readable_text`, without what that added to it."""
    if not entry.actions:
        return shown if entry.kind is not Kind.CALL else ""
    return "" if shown.startswith(("@@", "-")) else shown.removeprefix("+").removeprefix("$ ").strip()


def diff_style(text: str, colours: Colours) -> str:
    if text.startswith(("@@", "+++ ", "--- ")):
        return colours.accent
    return {"+": colours.good, "-": colours.bad}.get(text[:1], "")


def evidence_lines(quotes: Iterable[tuple[str, Evidence | None]], colours: Colours) -> Iterator[Line]:
    """before, line 12  Never use a global lock."""
    for label, evidence in quotes:
        if evidence:
            entry = evidence.entry
            where = (f"{label}, {entry.kind} at line {entry.line}: ", colours.muted)
            yield line(where, evidence.sentence, target=entry, indent=2)._replace(quote=evidence.sentence)
