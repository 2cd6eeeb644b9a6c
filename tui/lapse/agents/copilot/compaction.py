"""What Copilot CLI keeps when it summarises or truncates. It logs neither, so its rules are followed here."""

from collections.abc import Container, Iterable, Sequence
from itertools import filterfalse

from lapse.transcript.entry import FROM_MODEL, Entry, Kind

# If the user's prompts do not all fit beside a summary, it takes some of the first and more of the last.
_MOST_PROMPTS, _MOST_CHARACTERS = 20, 30_000
_FIRST_PROMPTS, _FIRST_CHARACTERS = 3, 5_999
_LAST_PROMPTS, _LAST_CHARACTERS = 16, 24_001


class CarriedOver:
    """What the CLI sends along with every summary."""

    def __init__(self) -> None:
        self.prompts: list[Entry] = []
        """All that the user has typed, also before earlier compactions."""
        self.skill: Entry | None = None
        """The last skill that was used before the current exchange. Only some versions keep a later one."""
        self.has_plan = False

    def around(self, summary: Entry, without: Container[Entry]) -> list[Entry]:
        """The entries that take the place of a summarised history."""
        prompts = [prompt for prompt in self.prompts if prompt not in without]
        entries = [*_fitting(prompts), summary]
        if self.has_plan:
            text = "(the session's plan, which the log lacks)"
            entries.append(Entry(Kind.INJECTED, text, name="plan", opaque=True, place=summary.place))
        if self.skill:
            entries.append(self.skill)
        return entries


def _fitting(prompts: Sequence[Entry]) -> list[Entry]:
    typed = [_as_typed(prompt) for prompt in prompts]
    if len(typed) <= _MOST_PROMPTS and sum(prompt.size for prompt in typed) <= _MOST_CHARACTERS:
        return typed
    if len(typed) == 1:
        return _leading(typed, 1, _MOST_CHARACTERS)
    last = _leading(reversed(typed), _LAST_PROMPTS, _LAST_CHARACTERS)
    first = _leading(typed[: -len(last)], _FIRST_PROMPTS, _FIRST_CHARACTERS)
    return first + last[::-1]


def _as_typed(prompt: Entry) -> Entry:
    """A command is kept as it was typed, and not as the longer prompt that it stood for."""
    if prompt.said:
        return prompt.with_text(prompt.said)
    return prompt


def _leading(prompts: Iterable[Entry], most: int, characters: int) -> list[Entry]:
    """As many whole prompts as fit. If not even one does, its start."""
    taken: list[Entry] = []
    for prompt in prompts:
        if prompt.size > characters and not taken:
            return [prompt.with_text(prompt.text[:characters])]
        if prompt.size > characters or len(taken) == most:
            break
        taken.append(prompt)
        characters -= prompt.size
    return taken


def oldest_messages(history: Sequence[Entry], summary_block: Container[Entry], most: int) -> list[Entry]:
    """The entries that go when a history is cut to this many messages.

    First go the answers of earlier exchanges, then their prompts and notes, then this exchange's answers.
    """
    groups = _in_groups(history, summary_block)
    prompts = [at for at, group in enumerate(groups) if any(entry.opens_exchange for entry in group)]
    latest = max(prompts, default=0)
    earlier, current = groups[:latest], groups[latest:]
    in_order = [*filter(_is_answer, earlier), *filterfalse(_is_answer, earlier), *filter(_is_answer, current)]
    excess = sum(map(_messages_in, groups)) - most
    lost: list[Entry] = []
    for group in in_order:
        if excess <= 0:
            break
        lost += group
        excess -= _messages_in(group)
    return lost


def _in_groups(history: Sequence[Entry], summary_block: Container[Entry]) -> list[list[Entry]]:
    """Groups what goes together: one event's entries, an answer and its results, a summary's block."""
    groups: list[list[Entry]] = []
    for entry in history:
        if groups and (
            entry.kind is Kind.RESULT
            or entry.place is groups[-1][0].place
            or (entry in summary_block and groups[-1][0] in summary_block)
        ):
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return groups


def _is_answer(group: Sequence[Entry]) -> bool:
    return group[0].kind in FROM_MODEL


def _messages_in(group: Sequence[Entry]) -> int:
    return 1 + sum(entry.kind is Kind.RESULT for entry in group)
