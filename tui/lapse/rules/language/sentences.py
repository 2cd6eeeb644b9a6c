"""The sentences of a passage, each with the heading or lead-in that it stands under."""

import re
from collections.abc import Iterator

from msgspec import Struct

LONGEST = 600
"""Text that runs on without a stop, such as a pasted log, is cut into pieces of this many characters."""

_LONGEST_HEADING = 120
_LONGEST_TITLE_WORDS = 6
_MARKER = re.compile(r"\s*(?:(?:[-*+•>]|\w{1,2}[.)]|\[[ xX]\])\s+)*")
_ELEMENT = re.compile(r"(?:<([\w-]+)[^<>]{0,80}>)?(.*?)(?:</[\w-]+>)?")
_STOP = re.compile(
    r"(?:[.!?](?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)[\"'”’)*_`]{0,3}(?=\s)|[。！？]"
    r"|[\U0001f300-\U0001faff](?=\s))\s*"  # People end a sentence with an emoji, too.
)


class Sentence(Struct, frozen=True):
    text: str
    """As it stands in the passage, without its bullet or its tags."""
    heading: str = ""
    """The nearest heading, tag or lead-in above it, such as "Done" or "Do not", without markup."""


def sentences(passage: str) -> Iterator[Sentence]:
    """Yields them in order, without the blocks of code between them."""
    section = lead_in = ""
    lead_in_depth, in_list, follows_colon, was_item = 0, False, False, False
    for line in _without_code(passage):
        marker = _MARKER.match(line)
        start = marker.end() if marker else 0
        body, is_item = line[start:].rstrip(), bool(line[:start].strip())
        if not body:
            continue
        depth = len(line) - len(line.lstrip())
        if follows_colon and not is_item and depth == 0:
            section, follows_colon = "" if was_item else section, False
        was_item = is_item
        if in_list and (depth < lead_in_depth or (not is_item and depth == 0)):
            lead_in, lead_in_depth, in_list = "", 0, False
        tag = ""
        if (body[0] == "<" or body[-1] == ">") and (element := _ELEMENT.fullmatch(body)):
            tag, body = (element[1] or "").replace("_", " "), element[2].strip()
            if not body:
                section, lead_in = tag, ""
                continue
        heading = lead_in or section or tag
        yield from (Sentence(text, heading) for text in split(body))
        is_bullet = is_item and not line.lstrip()[0].isalnum()
        has_colon = body.rstrip("*_").endswith(":")
        # A short numbered line is a title, unless it is an item of the list that a colon opened.
        may_head = not is_bullet and depth == 0 and (has_colon or not follows_colon)
        follows_colon = not is_item if has_colon else follows_colon
        if may_head and _is_heading(body):
            section, lead_in, in_list = _plain(body), "", False
        elif has_colon:
            lead_in, lead_in_depth, in_list = _plain(body), depth + is_bullet, is_bullet
        else:
            in_list |= is_item and bool(lead_in)


def split(line: str) -> Iterator[str]:
    """Yields the sentences of one line."""
    return filter(None, (line[start:end].strip() for start, end in spans(line)))


def spans(line: str) -> Iterator[tuple[int, int]]:
    """Yields where each sentence of one line starts and ends."""
    start = 0
    for end in (*(stop.end() for stop in _STOP.finditer(line)), len(line)):
        for cut in range(start, end, LONGEST):
            yield cut, min(end, cut + LONGEST)
        start = end


def _without_code(passage: str) -> Iterator[str]:
    """Yields the lines outside fences that name a language. A bare fence often holds prose."""
    in_code = False
    for line in passage.splitlines():
        if line.lstrip().startswith("```"):
            in_code = not in_code and line.strip("` ") not in ("", "markdown", "md", "text", "xml")
        elif not in_code:
            yield line


def _is_heading(body: str) -> bool:
    if len(body) > _LONGEST_HEADING:
        return False
    if body.startswith("#") or (body.startswith("**") and body.rstrip(":").endswith("**")):
        return True
    is_title = body[0].isupper() and body[-1].isalpha() and body.replace(" ", "").isalpha()
    return len(body.split()) <= _LONGEST_TITLE_WORDS and (is_title or body.endswith(":"))


def _plain(heading: str) -> str:
    *_, last = "", *split(heading[-_LONGEST_HEADING:])
    return last.strip("#*_: ")
