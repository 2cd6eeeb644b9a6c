"""What an agent did against its rules: a thread's calls and replies, judged in order."""

from collections.abc import Sequence

from msgspec import Struct, field

from lapse.rules.matching import Breach, Matcher
from lapse.rules.requirement import Requirement
from lapse.rules.rule import Rule
from lapse.rules.whereabouts import Whereabouts
from lapse.transcript.actions import Action, Command
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Turn
from lapse.transcript.moments import time_of


class Offence(Struct, frozen=True):
    entry: Entry
    """The call or the reply."""
    breach: Breach
    blocked: bool


class Conduct(Struct, frozen=True):
    offences: list[Offence] = field(default_factory=list)
    unread: list[Entry] = field(default_factory=list)
    """Calls whose commands may have changed files unseen. Empty unless a rule is about files."""


def conduct(thread: Thread, rules: Sequence[Rule], project: str, parent: Thread | None = None) -> Conduct:
    """A subagent's prompts are not the user's. Given its `parent`, it starts from what happened there."""
    if not any(rule.checked for rule in rules):
        return Conduct()
    # A subagent's shell starts afresh at each call.
    watch, found = Watch(rules, project, follows_cd=not thread.parent), Conduct()
    if parent and any(rule.unless or rule.require for rule in rules):
        _watch_until_spawn(watch, parent, thread.spawned_by)
    hears_user = not thread.parent and any(rule.unless for rule in rules)
    for turn in thread.turns:
        for entry in thread.new_at(turn.number) if hears_user else ():
            watch.hear(entry)
        for entry in turn.entries:
            if hears_user:
                watch.hear(entry)
            seen = watch.see(entry)
            found.offences.extend(offence for offence in seen.offences if in_force(offence.breach.rule, turn))
            found.unread.extend(seen.unread)
    return found


def in_force(rule: Rule, turn: Turn) -> bool:
    """A turn without a time cannot be shown to lie outside `since` and `until`, so the rule holds at it."""
    time = time_of(turn) if rule.since else None
    return not (rule.since and time and time < rule.since) and not has_ended(rule, turn)


def has_ended(rule: Rule, turn: Turn) -> bool:
    time = time_of(turn) if rule.until else None
    return bool(rule.until and time and time >= rule.until)


_BLAMELESS = Conduct()


class Watch:
    """Judges entries one by one, and remembers what `require` and `unless` depend on."""

    def __init__(self, rules: Sequence[Rule], project: str, *, follows_cd: bool = False) -> None:
        self._matcher = Matcher(rules, project)
        self._shell = Whereabouts(self._matcher)
        self._follows_cd = follows_cd and any(
            rule.forbid.code or rule.forbid.paths or rule.forbid.reads or rule.require for rule in rules
        )
        self._requirements = [Requirement(r, r.require, self._matcher) for r in rules if r.require]
        self._watches_replies = any(rule.forbid.replies for rule in rules)
        self._message: Entry | None = None
        self._answered: Entry | None = None
        self._last_reply: Entry | None = None

    def hear(self, entry: Entry) -> None:
        """Notes the user's last message, and the reply that it answers."""
        if entry.is_human:
            self._message, self._answered, self._last_reply = entry, self._last_reply, None
        elif entry.kind is Kind.REPLY:
            self._last_reply = entry

    def see(self, entry: Entry) -> Conduct:
        if entry.kind is Kind.CALL:
            return self._see_call(entry)
        if entry.kind is Kind.REPLY and self._watches_replies:
            return Conduct(self._offences(entry, self._matcher.breaches_in_reply(entry.text), blocked=False))
        return _BLAMELESS

    def excuses(self, breach: Breach) -> bool:
        if not breach.rule.unless or self._message is None:
            return False
        from lapse.rules.approval import asks_for  # Its patterns are slow to compile, and seldom needed.

        return asks_for(breach, self._message.words, self._answered.text if self._answered else "")

    def _see_call(self, call: Entry) -> Conduct:
        logged = call.actions  # Each use may load them from the file.
        actions = self._shell.placed(logged)
        blocked, failed = _blocked(call, actions), bool(call.result and call.result.failed)
        breaches = self._matcher.breaches(actions, call.name)
        for requirement in self._requirements:
            breaches += requirement.breaches(actions, blocked=blocked, failed=failed)
        unread = not blocked and (
            self._matcher.cannot_read(actions) or self._shell.may_hide_a_breach(logged, breaches)
        )
        if self._follows_cd and not blocked:
            self._shell.follow(call, logged)
        return Conduct(self._offences(call, breaches, blocked=blocked), [call] if unread else [])

    def _offences(self, entry: Entry, breaches: list[Breach], *, blocked: bool) -> list[Offence]:
        return [Offence(entry, breach, blocked) for breach in breaches if not self.excuses(breach)]


def _watch_until_spawn(watch: Watch, parent: Thread, call_id: str) -> None:
    before = []
    for _, entry in parent.entries():
        if call_id and entry.call_id == call_id:
            break
        before.append(entry)
    else:
        return
    for entry in before:
        if not parent.parent:
            watch.hear(entry)
        watch.see(entry)


def _blocked(call: Entry, actions: Sequence[Action]) -> bool:
    """A command that fails has still run. Any other tool that fails has done nothing."""
    if call.result is None:
        return False
    return call.result.refused or (call.result.failed and not any(isinstance(a, Command) for a in actions))
