"""Takes the project's files back out of the wrappings in which agents show them to a model."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from lapse.registry import cache_for_known_agents
from lapse.transcript.captions import base_name
from lapse.transcript.entry import Entry
from lapse.transcript.steering import known_steerings

_NUMBERED = re.compile(r" *(\d{1,9})(?:→|\t|[:|] ?)(.*)")
_BEFORE_A_LISTING = re.compile(r"<path>.*\n<type>file</type>\n<content>\n|<file>\n|Here's the result of .*\n")
_BEFORE_OUTPUT = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process exited|Exit code|Original token|Total output).*\n)+Output:\n"
    r"|Script completed\n.*\nOutput:\n\n?|(?:<untrusted_context>\n)?(?:Command: .*\n.*\n)?Output: "
)
_AFTER_OUTPUT = re.compile(r"\nProcess Group PGID: |\n</untrusted_context>\s*\Z|\nShell cwd was reset")
_REMINDER = "\n<system-reminder>"
_CUT_SHORT = re.compile(
    r"(?:tokens|chars|characters|lines) truncated|[Oo]utput truncated|has been truncated|\[truncated\]"
    r"|[\[(]Showing lines \d|more lines in file|File has more lines|<persisted-output>|\(line truncated"
)
_NO_CONTENT = re.compile(r"File unchanged since|<system-reminder>|<path>|[\[(]image|Read image|Cannot ", re.I)
_SEARCHES = re.compile("grep|search|many", re.I)
_CREATED = re.compile(r"File created successfully|Successfully created|^A \S", re.M)


class ShownFile(NamedTuple):
    text: str
    whole: bool


def file_in_read(result: str, tool: str = "") -> ShownFile | None:
    """What a read tool showed of a file, without line numbers and reminders."""
    if _SEARCHES.search(tool):
        return None
    if opening := _BEFORE_A_LISTING.match(result):
        result = result[opening.end() :]
    elif _NO_CONTENT.match(result):
        return None
    lines: list[str] = []
    first = 1
    for line in result.split("\n"):
        numbered = _NUMBERED.fullmatch(line)
        if not numbered or (lines and int(numbered[1]) != first + len(lines)):
            break
        first = first if lines else int(numbered[1])
        lines.append(numbered[2])
    whole = not _CUT_SHORT.search(result)
    if not lines:
        return ShownFile(result.partition(_REMINDER)[0], whole)
    # Some agents number the nothing that follows the last line break.
    return ShownFile("\n".join(lines).removesuffix("\n") + "\n", whole and first == 1)


def file_in_output(result: str) -> ShownFile:
    """What a command printed, without the shell tool's own report."""
    opening = _BEFORE_OUTPUT.match(result)
    text = _AFTER_OUTPUT.split(result[opening.end() if opening else 0 :], maxsplit=1)[0]
    text = text.partition(_REMINDER)[0]
    return ShownFile(text and text.removesuffix("\n") + "\n", not _CUT_SHORT.search(result))


def steering_files(entry: Entry) -> dict[str, str]:
    """The exact text of each file in a steering entry, by its path."""
    text = entry.text
    for pattern in filter(None, (steering.exact_quotation for steering in known_steerings())):
        quotations = re.finditer(pattern, text, re.MULTILINE | re.DOTALL)
        if files := {found["path"] or entry.name: found["text"] for found in quotations}:
            return {path: content.rstrip() + "\n" for path, content in files.items()}
    return {entry.name: text} if entry.name and "\n" not in entry.name else {}


def says_created(result: str) -> bool:
    """Whether a write tool reports that there was no such file before."""
    return bool(_CREATED.search(result[:400]))


def instructions_in(entry: Entry) -> Iterator[tuple[str, str]]:
    """The name and the text of each file that a steering entry quotes.

    It accepts any agent's wrapping. `steering_files` is stricter, as it must give a file's exact text.
    """
    text = entry.text
    names = [base_name(path) for path in entry.name.split("\n")]
    any_heading = _heading(r"[\w.-]{1,80}\.md", ".*")
    headings = [found for found in any_heading.finditer(text) if base_name(found[1]) in names]
    if not headings:
        yield names[0] or entry.kind.value, _before_ending(text)
        return
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=True):
        yield base_name(heading[1]), _before_ending(text[heading.end() : end])


@cache_for_known_agents
def steering_heading() -> re.Pattern[str]:
    """Finds the path in a heading under which an agent quotes a steering file. A mere mention is no match."""
    stems = dict.fromkeys(PurePath(name).stem for each in known_steerings() for name in each.files[:1])
    return _heading(rf"(?:{'|'.join(map(re.escape, stems))})(?:\.local|\.override)?\.md")


def _heading(file_name: str, rest: str = "") -> re.Pattern[str]:
    openings = "|".join(steering.heading for steering in known_steerings() if steering.heading)
    return re.compile(rf'^(?:{openings})((?:[^\n"]{{0,300}}[/\\])?{file_name})\b{rest}', re.MULTILINE)


def _before_ending(body: str) -> str:
    endings = "|".join(steering.ending for steering in known_steerings() if steering.ending)
    return re.split(endings, body, maxsplit=1)[0]
