"""Matches a thread's calls and replies against the rules, in order. A diagnosis then gives each its cause."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from lapse.rules.matching import Matcher, RuleMatch
from lapse.rules.requirement import Requirement
from lapse.rules.rule import Rule
from lapse.rules.shell_cwd import ShellCwd
from lapse.transcript.actions import Action, Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Turn
from lapse.transcript.moments import time_of


class EntryMatch(Struct, frozen=True):
    """A rule's match in one entry."""

    entry: Entry
    """The call or the reply."""
    match: RuleMatch
    blocked: bool


class Matches(Struct, frozen=True):
    """What was found in an entry or a thread, and the calls that could not be judged."""

    matched: list[EntryMatch] = field(default_factory=list)
    unread: list[Entry] = field(default_factory=list)
    """Calls that may have broken a rule unseen: commands that cannot be read, and unknown tools."""


def match_thread(
    thread: Thread, rules: Sequence[Rule], project: str, parent: Thread | None = None, cwd: str = ""
) -> Matches:
    """Returns the calls and replies of a thread that break a rule.

    A subagent's prompts are not the user's. Given its `parent`, it starts from what happened there.
    """
    if not any(rule.checked for rule in rules):
        return Matches()
    # A subagent's shell starts afresh at each call.
    entry_matcher, found = EntryMatcher(rules, project, cwd=cwd, follows_cd=not thread.parent), Matches()
    if parent and any(rule.unless or rule.require for rule in rules):
        memories = _memories_by_call(parent, tuple(rules), project, cwd)
        entry_matcher.memory = memories.get(thread.spawned_by, entry_matcher.memory)
    hears_user = not thread.parent and any(rule.unless for rule in rules)
    for turn in thread.turns:
        if hears_user:
            for entry in thread.new_at(turn.number):
                entry_matcher.note_message(entry)
        for entry in turn.entries:
            if hears_user:
                entry_matcher.note_message(entry)
            seen = entry_matcher.match(entry)
            found.matched.extend(each for each in seen.matched if in_force(each.match.rule, turn))
            found.unread.extend(seen.unread)
    return found


def in_force(rule: Rule, turn: Turn) -> bool:
    """Whether a turn lies between the rule's `since` and `until`."""
    # A turn without a time cannot be shown to lie outside `since` and `until`, so the rule holds at it.
    if rule.since:
        time = time_of(turn)
        if time and time < rule.since:
            return False
    return not has_ended(rule, turn)


def has_ended(rule: Rule, turn: Turn) -> bool:
    if not rule.until:
        return False
    time = time_of(turn)
    return time is not None and time >= rule.until


# Shared, so that an entry with nothing to judge allocates nothing. Never add to it.
_NO_MATCHES = Matches()


class Memory(NamedTuple):
    """What a subagent inherits from its parent."""

    message: Entry | None
    answered: Entry | None
    requirements_met: list[bool]


class EntryMatcher:
    """Judges entries one by one, and remembers what `require` and `unless` depend on."""

    def __init__(
        self,
        rules: Sequence[Rule],
        project: str,
        *,
        cwd: str = "",
        follows_cd: bool = False,
        requirements_met: bool = False,
    ) -> None:
        self._matcher = Matcher(rules, project, cwd)
        self._shell = ShellCwd(self._matcher)
        self._follows_cd = follows_cd and any(
            rule.forbid.code or rule.forbid.paths or rule.forbid.reads or rule.require for rule in rules
        )
        self._requirements = [
            Requirement(r, r.require, self._matcher, is_met=requirements_met) for r in rules if r.require
        ]
        self._watches_replies = any(rule.forbid.replies for rule in rules)
        self._message: Entry | None = None
        self._answered: Entry | None = None
        self._last_reply: Entry | None = None

    @property
    def memory(self) -> Memory:
        return Memory(self._message, self._answered, [each.is_met for each in self._requirements])

    @memory.setter
    def memory(self, memory: Memory) -> None:
        self._message, self._answered, met = memory
        for requirement, is_met in zip(self._requirements, met, strict=True):
            requirement.is_met = is_met

    def note_message(self, entry: Entry) -> None:
        """Notes the user's last message, and the reply that it answers."""
        if entry.is_human:
            self._message, self._answered, self._last_reply = entry, self._last_reply, None
        elif entry.kind is Kind.REPLY:
            self._last_reply = entry

    def match(self, entry: Entry) -> Matches:
        """Returns what a call or a reply breaks. Entries must come in order."""
        if entry.kind is Kind.CALL:
            return self._match_call(entry)
        if entry.kind is Kind.REPLY and self._watches_replies:
            return Matches(self._unapproved(entry, self._matcher.matches_in_reply(entry.text), blocked=False))
        return _NO_MATCHES

    def is_approved(self, match: RuleMatch) -> bool:
        """Whether the rule allows for approval, and the user's last message gave it."""
        if not match.rule.unless or self._message is None:
            return False
        from lapse.rules.approval import asks_for  # Its patterns are slow to compile, and seldom needed.

        if self._answered:
            return asks_for(match, self._message.words, self._answered.text)
        return asks_for(match, self._message.words)

    def _match_call(self, call: Entry) -> Matches:
        logged = call.actions  # Each use may load them from the file.
        actions = self._shell.with_cwd(logged)
        blocked, failed = _blocked(call, actions), bool(call.result and call.result.failed)
        matches = self._matcher.matches(actions, call.name)
        for requirement in self._requirements:
            matches += requirement.matches(actions, blocked=blocked, failed=failed)
        if blocked:
            unread = False
        elif actions:
            unread = self._matcher.cannot_read(actions) or self._shell.may_hide_a_match(logged, matches)
        else:
            unread = not matches and self._matcher.cannot_read_tool(call)
        if self._follows_cd and not blocked:
            self._shell.follow(call, logged)
        return Matches(self._unapproved(call, matches, blocked=blocked), [call] if unread else [])

    def _unapproved(self, entry: Entry, matches: list[RuleMatch], *, blocked: bool) -> list[EntryMatch]:
        return [EntryMatch(entry, match, blocked) for match in matches if not self.is_approved(match)]


@lru_cache(maxsize=1)  # Hundreds of subagents can share one parent.
def _memories_by_call(parent: Thread, rules: tuple[Rule, ...], project: str, cwd: str) -> dict[str, Memory]:
    """Returns what a matcher knew just before each of a thread's calls."""
    entry_matcher, memories = EntryMatcher(rules, project, cwd=cwd), dict[str, Memory]()
    for _, entry in parent.entries():
        if entry.call_id:
            memories.setdefault(entry.call_id, entry_matcher.memory)
        if not parent.parent:
            entry_matcher.note_message(entry)
        entry_matcher.match(entry)
    return memories


def _blocked(call: Entry, actions: Sequence[Action]) -> bool:
    """Whether a call was kept from doing anything."""
    # A command that fails has still run. Any other tool that fails has done nothing.
    if call.result is None:
        return False
    return call.result.refused or (call.result.failed and not any(isinstance(a, Command) for a in actions))
