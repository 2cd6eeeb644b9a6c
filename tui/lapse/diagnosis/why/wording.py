"""Words an explanation, so that the app, the CLI and the incident report say the same."""

import re
from collections.abc import Sequence

from lapse.diagnosis.lifetime import author
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.corrections import Correction
from lapse.diagnosis.why.explaining import Explanation
from lapse.diagnosis.why.leads import Lead
from lapse.diagnosis.why.told import Told
from lapse.printable import one_line
from lapse.rules.rule import CHAT
from lapse.transcript.captions import entry_gist, tool_title
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread
from lapse.units import counted, short_count

NO_CORRECTIONS = "None of the user's messages reads like a correction."
LEADS_ARE_GUESSES = "Only a replay shows that a lead prompted the action."
_RECALLS = re.compile(
    r"(?i)\b(?:(?:i|we)(?:.ve| have| already| just| \w+ly)? (?:said|told|asked|mentioned|agreed)"
    r"|as in|supposed to|you \w+[^?\n]{0,80} again)\b"
)
_MOST_TURNS = 6
_JUST_NOW_TOKENS = 200


def correction_place(correction: Correction) -> str:
    return f"turn {correction.turn}, line {correction.entry.line} ({', '.join(correction.signs)})"


def no_action_sentence(explanation: Explanation) -> str:
    if explanation.complaint:
        return "The agent had done nothing before this message."
    return (
        "No call or reply matches those words." if explanation.subject else "This turn has no call or reply."
    )


def action_place(action: RankedAction) -> str:
    where = f" of subagent {action.thread.id}" if action.thread.parent else ""
    return f"turn {action.turn}{where}, line {action.entry.line}"


def action_sentence(action: RankedAction, project: str, width: int = 160) -> str:
    entry = action.entry
    if entry.kind is not Kind.CALL:
        return f"replied: {entry_gist(entry, project, width)}"
    return f"{tool_name(action)}: {entry_gist(entry, project, width)}"


def tool_name(action: RankedAction) -> str:
    result = action.entry.result
    return one_line(tool_title(action.entry.name), 40) + (" (refused)" if result and result.refused else "")


def reasoning_label(entry: Entry) -> str:
    return "It had just thought" if entry.kind is Kind.REASONING else "It had just said"


def last_words(text: str, width: int) -> str:
    """Returns the end of a train of thought, which is where it decides."""
    words = one_line(text[-4 * width :], 4 * width)
    return words if len(words) <= width else f"…{words[-width:].partition(' ')[2] or words[-width:]}"


def told_verdict(explanation: Explanation) -> str:
    """Returns the one line that says whether it had been told, or "" where the statements speak."""
    thread = explanation.actions[0].thread
    if any(each.is_on_subject for each in explanation.told):
        return ""
    if explanation.complaint and _RECALLS.search(explanation.subject):
        return "The user recalls telling it, but no earlier message in this log shares those words."
    if not explanation.subject:  # Nothing says what was wrong with it, so only its own words were sought.
        return "No earlier message has this action's words."
    if thread.opens_after_compaction:
        return "Nothing on this subject is in this file, which opens after a compaction."
    if thread.shows_everything or any(entry.kind is Kind.STEERING for entry in thread.context_at(1)):
        return "It had never been told: no earlier message or steering file is on this subject."
    return "It had never been told about this in the chat, going by the words. The log omits steering files."


def told_summary(explanation: Explanation, buried: int) -> str:
    """Returns one sentence on whether it had been told."""
    first = next((each for each in explanation.told if each.is_on_subject), None)
    if first is None:
        return told_verdict(explanation)
    return f"The closest earlier statement ({told_place(first)}) was {presence_sentence(first, buried)}."


def advice(told: Sequence[Told]) -> str:
    """Returns what to do about an incident that no rule covers."""
    first = next((each for each in told if each.is_on_subject), None)
    if first is None:
        return "To keep this from recurring, make it a rule, and pin it where every session reads it."
    if first.presence == "in context":
        return "If the agent had been told, and could see that, telling it again may not do. Enforce a rule."
    return "To keep this from recurring, make it a rule, and pin it where no compaction reaches it."


def told_place(told: Told) -> str:
    message = told.message
    who = "the user" if message.source == CHAT else message.source
    if told.relation == "request":
        who = "what the user had asked for"
    elif told.relation == "near":
        who = f"perhaps unrelated: {who}"
    return f"{who}, turn {message.turn}, line {message.entry.line}"


def told_words(told: Told, width: int = 240) -> str:
    words, question = one_line(told.sentence.text, width), one_line(told.sentence.question, width // 2)
    return f'{words} (in answer to "{question}")' if question else words


def presence_sentence(told: Told, buried: int) -> str:
    if told.presence == "gone":
        return "not in the context"
    if told.presence == "unknown":
        return "perhaps in a summary that cannot be read"
    how = "still in the context" if told.presence == "in context" else "in the context only as a quotation"
    if told.tokens_back < _JUST_NOW_TOKENS:
        return f"{how}, just before"
    guess = ", so perhaps buried" if told.is_on_subject and told.tokens_back >= buried else ""
    return f"{how}, about {short_count(told.tokens_back)} tokens back{guess}"


def lead_place(lead: Lead, thread: Thread) -> str:
    entry = lead.entry
    who = author(entry, thread)
    if entry.kind in (Kind.INJECTED, Kind.RESULT) and entry.name and not entry.is_human:
        who += f" ({one_line(entry.name, 40)})"
    return f"{who}, line {entry.line}, {'first has' if lead.is_first else 'has'} {', '.join(lead.words[:4])}"


def matches_sentence(actions: Sequence[RankedAction]) -> str:
    """Returns how many actions a rule would flag, and their first few turns."""
    turns = [
        str(turn) for turn in dict.fromkeys(action.turn for action in actions if not action.thread.parent)
    ]
    listed = ", ".join(turns[:_MOST_TURNS]) + (", …" if len(turns) > _MOST_TURNS else "")
    where = f", at turn {listed}" if turns else ""
    return f"matches {counted(len(actions), 'action')}{where}"
