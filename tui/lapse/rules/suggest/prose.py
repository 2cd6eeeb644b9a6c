"""Tells what the user wrote from what they pasted, and splits it into sentences."""

import re

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?]+[\"”')*]*(?=\s)|[。！？]|\n")
_BULLET = re.compile(r"\s*(?:[-*•+–]|\d{1,2}[.)]|[a-z]\))\s+(?:\[[ x]\] )?")


def sentences_in(text: str) -> list[str]:
    """Each is a substring of the text, with no bullet before it."""
    sentences = []
    for line in text.splitlines():
        start = bullet.end() if (bullet := _BULLET.match(line)) else 0
        for end in [*(stop.end() for stop in _SENTENCE_END.finditer(line, start)), len(line)]:
            if sentence := line[start:end].strip():
                sentences.append(sentence)
            start = end
    return sentences
