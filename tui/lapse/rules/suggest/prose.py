"""Tells what the user wrote from what they pasted, and splits it into sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LONGEST_LINE = 3000
_LONGEST_TYPED = 12_000
_AROUND_A_PASTE = 2000
_SENTENCE_END = re.compile(r"[.!?](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)[\"”')*]{0,3}(?=\s)|[。！？]")
_BULLET = re.compile(r"\s*(?:[-*•+–]|\d{1,2}[.)]|[a-z]\))\s+(?:\[[ x]\] )?")
_QUOTED = re.compile(
    r"`[^`]{1,300}`|\"[^\"]{1,400}\"|[“„«「][^“”»」]{1,400}[“”»」]|'(?<!\w')(?:[^']|'(?=\w)){1,300}'(?!\w)"
)
_MACHINE_OPENING = re.compile(
    r"[>$|{}\[\]<@⎿│✓✗×●]|//|/\*|--|\+\+|#(?!#* )|\d\d:\d\d|\d{4}-\d\d-\d\d|\d+ +\|"
    r"|(?:ERR|WARN|INFO|DEBUG|FATAL|FAIL|PASS|TRACE|HINT)[A-Z]*\b|npm (?:ERR|WARN|error|warn)|E  "
    r"|(?i:\w*(?:error|warning|exception)|fatal|hint|remote|panic|usage)(?:\[\w+\]| \w*\d+)?:"
    r"|Traceback|File \"|at \S+ \(|\S+:\d+[: ]|\S+\(\d+,\d+\)|[\w.\[\]]+ [-+:]?= "
    r"|(?:def|class|const|var|function|import|from|return|assert|raise) \S*(?:[(:=]| = | import )"
)
_NUMBERED_DIFF = re.compile(r" ?\+ ?\d+ ")
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:says?|said|wrote|reads|sent|got|gets?|getting|shows?|prints?|output|logs?|errors?|trace|e-?mail"
    r"|message|translate|summari[sz]e|proofread|rewrite|readme|docs?|text|ticket|comment|review)\b",
    re.IGNORECASE,
)
_INTRODUCES_RULES = re.compile(
    r"\b(?:rules?|constraints?|conventions?|guidelines?|guardrails|restrictions|polic(?:y|ies)|preferences"
    r"|non-?negotiables?|standards|style|standing|in mind|remember|from now on|going forward|always"
    r"|how (?:i|we) (?:work|like)|for the (?:whole|entire|rest)|throughout|requirements|must-haves)\b",
    re.IGNORECASE,
)


class Line(NamedTuple):
    text: str
    """Without its bullet."""
    start: int
    lead_in: "Line | None" = None
    """The heading, or the line that ends in a colon, of the list that this line is an item of."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def lists_rules(self) -> bool:
        return bool(_INTRODUCES_RULES.search(self.text[-80:]))


def typed_ends(message: str) -> list[str]:
    """A very long message is a paste, and what was typed stands before or after it."""
    if len(message) <= _LONGEST_TYPED:
        return [message]
    head, tail = message[:_AROUND_A_PASTE], message[-_AROUND_A_PASTE:].partition("\n")[2]
    in_fence = "```" in tail and tail.count("```") % 2
    return [head.rpartition("\n")[0] or head, f"```\n{tail}" if in_fence else tail]


def own_lines(text: str) -> Iterator[Line]:
    """The lines that are not code, logs, headings or somebody else's words."""
    lead_in: Line | None = None
    pasted_lines: int | None = None
    in_log = False
    for start, raw in _unfenced_lines(text):
        if not (content := raw.strip()):
            in_log = False
            pasted_lines = None if pasted_lines else pasted_lines
            continue
        if pasted_lines is not None:
            pasted_lines += 1
            continue
        bullet = _BULLET.match(raw)
        wraps_on = in_log and raw[0].isspace()
        if in_log := wraps_on or bool(_NUMBERED_DIFF.match(raw)) or (not bullet and _is_machine_text(raw)):
            continue
        indent = bullet.end() if bullet else len(raw) - len(raw.lstrip())
        line = Line(raw[indent:].rstrip()[:_LONGEST_LINE], start + indent, lead_in)
        if content.startswith("#"):
            lead_in = line
            continue
        if content.rstrip("*").endswith((":", "：")):
            lead_in = line
            if not line.lists_rules and _INTRODUCES_A_PASTE.search(content[-50:]):
                pasted_lines = 0
        elif not bullet:
            line, lead_in = line._replace(lead_in=None), None
        yield line


def sentences_in(text: str) -> list[str]:
    """Each is a substring of the text, with no bullet before it."""
    lines = (line[bullet.end() :] if (bullet := _BULLET.match(line)) else line for line in text.splitlines())
    return [line[start:end].strip() for line in lines for start, end in sentence_spans(masked(line))]


def sentence_spans(line: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in [*(stop.end() for stop in _SENTENCE_END.finditer(line)), len(line)]:
        if line[start:end].strip():
            yield start, end
        start = end


def masked(line: str) -> str:
    """The line with each quotation as one meaningless word of its length, so that offsets still hold."""
    return _QUOTED.sub(_mask, line)


def _mask(quotation: re.Match[str]) -> str:
    ends_sentence = quotation[0][-2] in ".!?" and quotation[0][-3] != " " and quotation[0][0] != "`"
    return "§" * (len(quotation[0]) - 1) + ("." if ends_sentence else "§")


def _unfenced_lines(text: str) -> Iterator[tuple[int, str]]:
    start, fence = 0, ""
    for line in text.split("\n"):
        opening = line.lstrip()[:3]
        if fence:
            fence = "" if fence in line else fence
        elif opening in ("```", "~~~", '"""'):
            fence = opening if line.count(opening) == 1 else ""
        else:
            yield start, line
        start += len(line) + 1


def _is_machine_text(raw: str) -> bool:
    content = raw.strip()
    return (
        raw.startswith(("    ", "\t"))
        or content.endswith(("{", "}", ");", "):", '",'))
        or bool(_MACHINE_OPENING.match(content[:120]) and not content.startswith(("@", "[Image")))
    )
