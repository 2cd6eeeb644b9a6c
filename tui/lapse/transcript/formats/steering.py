"""Takes the steering files' own words out of the wrappers that agents put around them.

It accepts any wrapper. `project_files.steering_files` is stricter, as it must give a file's exact text.
"""

import re
from collections.abc import Iterator

from lapse.transcript.captions import base_name
from lapse.transcript.entry import Entry

BEFORE_A_PATH = r'^(?:Contents of |--- Context from: |Instructions from: |<project_instructions path="|#+ )'
_HEADING = re.compile(BEFORE_A_PATH + r"((?:[^\n\"]{0,300}[/\\])?[\w.-]{1,80}\.md)\b.*", re.MULTILINE)
# A closing tag, or the first of the sections that an agent appends to the file's text.
_CLOSING = re.compile(
    r"</(?:system-reminder|project_instructions|INSTRUCTIONS)>|\n--- End of |\n# currentDate\n"
    r"|\n## Skills\nA skill is |\n[ \t]*IMPORTANT: this context may"
)


def instructions_in(entry: Entry) -> Iterator[tuple[str, str]]:
    """The name and the text of each file that a steering entry quotes."""
    text = entry.text
    names = [base_name(path) for path in entry.name.split("\n")]
    headings = [found for found in _HEADING.finditer(text) if base_name(found[1]) in names]
    if not headings:
        yield names[0] or entry.kind.value, _own_text(text)
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        body = text[heading.end() : following.start() if following else None]
        yield base_name(heading[1]), _own_text(body)


def _own_text(body: str) -> str:
    return _CLOSING.split(body, maxsplit=1)[0]
