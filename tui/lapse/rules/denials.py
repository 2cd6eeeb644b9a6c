"""The permission settings that go with a rule, since a sentence that is kept stops no action."""

from collections.abc import Sequence

from msgspec.structs import replace

from lapse.rules.matching import Matcher
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.permissions import NO_CALL, Denial, OffendingCall, denials


def denials_for(
    rule: Rule, format_name: str, offence: Entry | None = None, project: str = ""
) -> list[Denial]:
    """Returns each agent's setting. Given the entry that broke the rule, one that would miss it says so."""
    forbid, call = rule.forbid, NO_CALL
    tools: Sequence[str] = forbid.tools
    if offence and offence.kind is Kind.CALL:
        call = _offending_call(rule, offence, project)
        # A ledger may name a tool loosely, and the agent needs its whole name.
        if Matcher([rule]).matches([], call.tool):
            tools = [*(tool for tool in tools if tool.lower() != call.tool.lower()), call.tool]
    elif offence:
        return [replace(each, file="", text="") for each in denials_for(rule, format_name)]
    found = denials(format_name, tools, forbid.commands, forbid.paths, forbid.reads, call)
    if not (rule.unless or rule.since or rule.until):
        return found
    warning = "It also holds at times when the rule allows the action."
    return [replace(each, note=f"{each.note} {warning}".strip()) if each.text else each for each in found]


def _offending_call(rule: Rule, call: Entry, project: str) -> OffendingCall:
    actions = call.actions
    on_files = [
        each for each in actions if isinstance(each, Edit) or (isinstance(each, Read) and not each.pattern)
    ]

    def breaks(forbid: Forbid) -> bool:
        matcher = Matcher([replace(rule, forbid=forbid)], project)
        return any(match.path and matcher.in_project(match.path) for match in matcher.matches(on_files))

    return OffendingCall(
        call.name,
        [each.text for each in actions if isinstance(each, Command)],
        [glob for glob in rule.forbid.paths if breaks(Forbid(paths=(glob,)))],
        [glob for glob in rule.forbid.reads if breaks(Forbid(reads=(glob,)))],
    )
