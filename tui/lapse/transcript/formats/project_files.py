"""Takes the project's files back out of the wrappings in which agents show them to a model."""

import re
from typing import NamedTuple

from lapse.transcript.entry import Entry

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

# Each finds a steering file's text, and its path unless that is the entry's name.
_STEERING = [
    re.compile(pattern, re.M | re.S)
    for pattern in (
        r"^Contents of (?P<path>[^\n]+?)(?: \([^\n]*\))?:\n\n(?P<text>.*?)"
        r"(?=^Contents of [^\n]+:$|^# currentDate$|^ +IMPORTANT: this context|^</system-reminder>|\Z)",
        r"^--- Context from: (?P<path>[^\n]+) ---\n(?P<text>.*?)(?=^--- End of Context from: |\Z)",
        r'^<project_instructions path="(?P<path>[^"\n]+)">\n(?P<text>.*?)(?=^</project_instructions>|\Z)',
        r"^<INSTRUCTIONS>\n(?P<path>)(?P<text>.*?)(?=^## Skills\nA skill is|^</INSTRUCTIONS>|\Z)",
    )
]
_SETTINGS = frozenset({".claude", ".codex", ".gemini", ".pi", ".opencode", ".mcp.json", "opencode.json"})
AGENT_FILES = _SETTINGS | {".agents"}
"""The names of all that an agent picks up from a project besides its steering file, skills included."""
_ONLY_INSTRUCTS = re.compile(r"(?:^|/)\.claude(?:/CLAUDE\.md|/rules(?:/.*)?)?$")


class Listing(NamedTuple):
    text: str
    whole: bool


def file_in_read(result: str, tool: str = "") -> Listing | None:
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
        return Listing(result.partition(_REMINDER)[0], whole)
    # Some agents number the nothing that follows the last line break.
    return Listing("\n".join(lines).removesuffix("\n") + "\n", whole and first == 1)


def file_in_output(result: str) -> Listing:
    """What a command printed, without the shell tool's own report."""
    opening = _BEFORE_OUTPUT.match(result)
    text = _AFTER_OUTPUT.split(result[opening.end() if opening else 0 :], maxsplit=1)[0]
    text = text.partition(_REMINDER)[0]
    return Listing(text and text.removesuffix("\n") + "\n", not _CUT_SHORT.search(result))


def steering_files(entry: Entry) -> dict[str, str]:
    """The text of each file in a steering entry, by its path."""
    text = entry.text
    for pattern in _STEERING:
        if files := {found["path"] or entry.name: found["text"] for found in pattern.finditer(text)}:
            return {path: content.rstrip() + "\n" for path, content in files.items()}
    return {entry.name: text} if entry.name and "\n" not in entry.name else {}


def says_created(result: str) -> bool:
    """Whether a write tool reports that there was no such file before."""
    return bool(_CREATED.search(result[:400]))


def configures_an_agent(name: str) -> bool:
    """Whether a file at this path could make an agent run hooks, servers or extensions as it starts."""
    return not _SETTINGS.isdisjoint(name.lower().split("/")) and not _ONLY_INSTRUCTS.search(name)
