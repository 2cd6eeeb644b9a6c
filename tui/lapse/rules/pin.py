"""Pins a rule: writes it into a steering file, which an agent loads again after every compaction."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from difflib import unified_diff
from pathlib import Path
from urllib.parse import quote, unquote

from lapse.errors import LapseError
from lapse.files import read_text
from lapse.printable import printable
from lapse.rules.ledger.editable_file import (
    EditableFile,
    changed_meanwhile,
    edit_file,
    readable,
    splice,
    with_paragraph,
)
from lapse.rules.ledger.writing import time_text
from lapse.rules.pin_placement import placement_warnings
from lapse.rules.rule import Rule
from lapse.transcript.steering import project_of, steering_file_names

# Not a `decision` marker, which would make the steering file a second ledger.
_OPENING = re.compile(r"(?m)^<!-- lapse pin: (\S+) -->(?=\r?$)")
_CLOSING = "<!-- end of pin -->"
_BLOCK = re.compile(rf"{_OPENING.pattern}\r?(?:\n(?!<!--).*)*\n{_CLOSING}")
_BLOCK_AND_GAP = re.compile(rf"(?m)(?:^\r?\n)?{_BLOCK.pattern.removeprefix('(?m)')}(?:\r?\n)?")
# An agent would import the file that `@path` names, and hide what follows `<!--`.
_CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|(?<!\w)@[\w./~-]*[\w/]|<!--")
_LEAD_IN = re.compile(r"^\s*(?:[-*+] +|\d+[.)] +)?(?:rule: +)?")
_NOT_FOR_PROSE = (".yaml", ".yml", ".json", ".jsonl", ".toml")


class Pin:
    """A change to a steering file, to be shown before it is made."""

    def __init__(self, rule: Rule, draft: EditableFile, pinned: Callable[[EditableFile], str]) -> None:
        self._rule, self._pinned, self._text = rule, pinned, pinned(draft)
        self.path = draft.path
        self.diff = _diff(draft.text, self._text, str(draft.path))
        """Empty if the rule is already there."""

    def warnings(self, agent: str | None = None) -> list[str]:
        """Says which rules it would hide from any agent, and whether this agent would not see it."""
        return placement_warnings(self.path, self._text, lambda text: _states(text, self._rule), agent)

    def apply(self) -> None:
        """Pins the rule in the file as it now is, unless that takes other lines than the diff showed."""
        edit_file(self.path, self._write)

    def _write(self, draft: EditableFile) -> None:
        text = self._pinned(draft)
        changes = _changed_lines(_diff(draft.text, text, str(self.path)))
        if changes and changes != _changed_lines(self.diff):
            raise changed_meanwhile(self.path)
        draft.write(text)


def plan_pin(rule: Rule, steering_file: Path, ledger: Path | None) -> Pin:
    if rule.until and rule.until <= datetime.now(UTC):
        raise LapseError(
            f"'{rule.id}' was lifted at {time_text(rule.until)}; remove its until to pin it", ledger
        )
    if steering_file.suffix.lower() in _NOT_FOR_PROSE:
        raise LapseError("is no steering file; name the Markdown file that the agent loads", steering_file)
    return Pin(rule, EditableFile(steering_file), lambda draft: _with_pin(draft, rule, ledger))


def _with_pin(draft: EditableFile, rule: Rule, ledger: Path | None) -> str:
    text = draft.text
    own = _own_block(draft, rule.id)
    lines = _instructions(rule, _name_from(project_of(draft.path), ledger))
    if _states(without_pins(text, [rule.id]), rule):
        lines = lines[1:] if rule.scope else []
    block = "\n".join([f"<!-- lapse pin: {quote(rule.id, safe='')} -->", *lines, _CLOSING])
    if not lines:
        return without_pins(text, [rule.id])
    return splice(text, *own.span(), block) if own else with_paragraph(text, f"{block}\n")


def files_pinning(rule_id: str, ledger: Path) -> list[Path]:
    """The steering files of the ledger's project that pin this rule."""
    files = (project_of(ledger) / name for name in steering_file_names())
    return [file for file in files if file.is_file() and rule_id in pinned_rule_ids(read_text(file))]


def pinned_rule_ids(text: str) -> list[str]:
    return list(dict.fromkeys(unquote(block[1]) for block in _BLOCK.finditer(text)))


def without_pins(text: str, ids: Collection[str]) -> str:
    """The text as it was before these rules were pinned."""
    return _BLOCK_AND_GAP.sub(lambda block: "" if unquote(block[1]) in ids else block[0], text)


def _own_block(draft: EditableFile, rule_id: str) -> re.Match[str] | None:
    for opening in _OPENING.finditer(draft.text):
        if unquote(opening[1]) == rule_id:
            if block := _BLOCK.match(draft.text, opening.start()):
                return block
            line = draft.text.count("\n", 0, opening.start()) + 1
            raise LapseError(f"this pin has lost its end; add {_CLOSING} below it", draft.path, line)
    return None


def _instructions(rule: Rule, ledger: str) -> list[str]:
    lines = [f"- {_as_text(rule.text)}"]
    if rule.reason:
        lines.append(f"  Reason: {_as_text(rule.reason)}")
    if rule.unless:
        lines.append("  Only the user can approve an exception.")
    if rule.scope:
        files = ", ".join(_code(glob) for glob in rule.scope if not glob.startswith("!"))
        if spared := ", ".join(_code(glob[1:]) for glob in rule.scope if glob.startswith("!")):
            files += f" (but not {spared})"
        scope = f"Before you touch {files}, read {_code(ledger)}." if ledger else f"Scope: {files}"
        lines.append(f"  {scope}")
    return lines


def _states(text: str, rule: Rule) -> bool:
    """Whether a line is the rule and nothing else. Within a longer one, it might be qualified."""

    def bare(line: str) -> list[str]:
        return re.sub("[*`]", "", _LEAD_IN.sub("", line.lower())).rstrip(" .!\r").split()

    wordings = (bare(rule.text), bare(_as_text(rule.text)))
    return any(bare(line) in wordings for line in text.split("\n"))


def _as_text(text: str) -> str:
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"`{found[0]}`", _on_one_line(text))


def _code(text: str) -> str:
    return f"`{_on_one_line(text)}`"


def _on_one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _name_from(folder: Path, ledger: Path | None) -> str:
    return Path(os.path.relpath(ledger, folder)).as_posix() if ledger else ""


def _changed_lines(diff: str) -> Counter[str]:
    """How often a diff adds each line of text. A line that it removes counts against that."""
    counts = Counter[str]()
    for line in diff.split("\n")[2:]:
        if line.startswith(("+", "-")) and line[1:].strip():
            counts[line[1:].strip()] += 1 if line.startswith("+") else -1
    return Counter({line: count for line, count in counts.items() if count})


def _diff(old: str, new: str, name: str) -> str:
    before, after = (re.findall(r".*\n|.+", readable(text)) for text in (old, new))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(before, after, name, name)
    )
