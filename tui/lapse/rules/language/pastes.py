"""Tells what the user wrote from what they pasted."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LONGEST_LINE = 3000
_WRAP_WIDTHS = range(70, 121)
_LONGEST_TYPED = 12_000
_AROUND_A_PASTE = 2000
_BULLET = re.compile(r"\s*(?:[-*•+–]|\d{1,2}[.)]|[a-z]\))\s+(?:\[[ x]\] )?")
_QUOTED = re.compile(
    r"`[^`]{1,300}`|\"[^\"]{1,400}\"|[“„«「][^“”»」]{1,400}[“”»」]|'(?<!\w')(?:[^']|'(?=\w)){1,300}'(?!\w)"
)
_MACHINE_OPENING = re.compile(
    r"[>|{}\[\]<@⎿│✓✗×●➜❯]|\$ |//|/\*|--(?![a-z])|\+\+|#(?!#* )|\d\d:\d\d|\d{4}-\d\d-\d\d|\d+ +\|"
    r"|(?:ERR|WARN|INFO|DEBUG|FATAL|FAIL|PASS|TRACE|HINT)[A-Z]*\b|npm (?:ERR|WARN|error|warn)|E  "
    r"|(?i:\w*(?:error|warning|exception)|fatal|hint|remote|panic|usage)(?:\[\w+\]| \w*\d+)?:"
    r"|Traceback|File \"|at \S+ \(|\S+:\d+[: ]|\S+\(\d+,\d+\)|[\w.\[\]]+ [-+:]?= "
    r"|(?:def|class|const|var|function|import|from|return|assert|raise) \S*(?:[(:=]| = | import )"
)
_NUMBERED_DIFF = re.compile(r" ?\+ ?\d+ ")
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:says?|said|wrote|reads|sent|got|gets?|getting|shows?|prints?|output|logs?|errors?|trace|e-?mail"
    r"|feedback|message|translate|summari[sz]e|proofread|rewrite|readme|docs?|text|ticket|comment|review)\b",
    re.IGNORECASE,
)
_INTRODUCES_RULES = re.compile(
    r"\b(?:rules?|constraints?|conventions?|guidelines?|guardrails|restrictions|polic(?:y|ies)|preferences"
    r"|non-?negotiables?|standards|style|standing|in mind|remember|from now on|going forward|always"
    r"|how (?:i|we) (?:work|like)|for the (?:whole|entire|rest)|throughout|requirements|must-haves)\b",
    re.IGNORECASE,
)


class TypedLine(NamedTuple):
    text: str
    """Without its bullet."""
    bullet: str = ""
    lead_in: str = ""
    """The heading, or the line that ends in a colon, of the list that this line is an item of."""


def announces_rules(lead_in: str) -> bool:
    return _INTRODUCES_RULES.search(lead_in[-80:]) is not None


def own_lines(message: str) -> list[TypedLine]:
    """Returns the lines that are not code, logs, headings or somebody else's words."""
    return [line for part in _typed_ends(message) for line in _lines_of(_unpasted(part))]


def _unpasted(text: str) -> Iterator[str]:
    """Yields the lines outside fences and logs, and outside a paragraph that is introduced as a paste."""
    pasted_lines: int | None = None
    in_log = False
    for raw in _unfenced_lines(text):
        content = raw.strip()
        if not content:
            in_log = False
            if pasted_lines:
                pasted_lines = None
            yield ""
        elif pasted_lines is not None:
            pasted_lines += 1
        else:
            in_log = (in_log and raw[0].isspace()) or _is_machine_text(raw)
            if not in_log:
                yield raw
            is_lead_in = content.rstrip("*").endswith((":", "：")) and not announces_rules(content)
            if is_lead_in and _INTRODUCES_A_PASTE.search(content[-50:]):
                pasted_lines = 0


def _lines_of(raws: Iterable[str]) -> list[TypedLine]:
    lines: list[TypedLine] = []
    lead_in = previous = ""
    for raw in raws:
        bullet = _BULLET.match(raw)
        text = raw[bullet.end() if bullet else 0 :].strip()[:_LONGEST_LINE]
        is_wrapped = _wraps(previous, raw)
        previous = text
        if text.startswith("#"):
            lead_in, previous = text, ""
        elif bullet:
            lines.append(TypedLine(text, bullet[0].strip(), lead_in))
        elif is_wrapped and len(lines[-1].text) < _LONGEST_LINE:
            lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {text}")
        elif text:
            lead_in = lead_in if lead_in.startswith("#") else ""
            lines.append(TypedLine(text, "", lead_in))
        if text.rstrip("*").endswith((":", "：")):
            lead_in = text
    return lines


def _wraps(previous: str, raw: str) -> bool:
    """Whether a line goes on with the sentence of the line before, as in text that an editor wrapped."""
    is_open = (
        len(previous) >= _WRAP_WIDTHS.start and previous[-1] not in ".!?:" and raw.lstrip()[:1].islower()
    )
    return is_open and (raw.startswith(" ") or len(previous) in _WRAP_WIDTHS)


def _typed_ends(message: str) -> list[str]:
    """A very long message is a paste, and what was typed stands before or after it."""
    if len(message) <= _LONGEST_TYPED:
        return [message]
    head, tail = message[:_AROUND_A_PASTE], message[-_AROUND_A_PASTE:].partition("\n")[2]
    if tail.count("```") % 2:
        tail = f"```\n{tail}"
    return [head.rpartition("\n")[0] or head, tail]


def masked(line: str) -> str:
    """The line with each quotation as one meaningless word of its length, so that offsets still hold."""
    return _QUOTED.sub(_mask, line)


def _mask(quotation: re.Match[str]) -> str:
    ends_sentence = quotation[0][-2] in ".!?" and quotation[0][-3] != " " and quotation[0][0] != "`"
    return "§" * (len(quotation[0]) - 1) + ("." if ends_sentence else "§")


def _unfenced_lines(text: str) -> Iterator[str]:
    fence = ""
    for line in text.split("\n"):
        opening = line.lstrip()[:3]
        if fence:
            fence = "" if fence in line else fence
        elif opening in ("```", "~~~", '"""'):
            fence = opening if line.count(opening) == 1 else ""
        else:
            yield line


def _is_machine_text(raw: str) -> bool:
    if _BULLET.match(raw):
        return bool(_NUMBERED_DIFF.match(raw))
    content = raw.strip()
    return (
        raw.startswith(("    ", "\t"))
        or content.endswith(("{", "}", ");", "):", '",'))
        or bool(_MACHINE_OPENING.match(content[:120]) and not content.startswith(("@", "[Image")))
    )
