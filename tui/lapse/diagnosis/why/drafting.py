"""Drafts the rule that an explained action broke, from the complaint and the action together."""

import shlex
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from lapse.diagnosis.why.actions import RankedAction, headline_of
from lapse.diagnosis.why.corrections import objected_terms, plainest_objection
from lapse.diagnosis.why.explaining import Explanation
from lapse.rules.language.claim import Claim
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.rule import Forbid, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.forbids import Breadth, best_of, breadths_of
from lapse.rules.suggest.model import rule_chance
from lapse.rules.typed import typed_in
from lapse.rules.violations import match_thread
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Transcript

_MOST_SENTENCES = 12
_FLAGS = {
    "code": "--forbid-code",
    "paths": "--forbid-path",
    "tools": "--forbid-tool",
    "commands": "--forbid-command",
    "reads": "--forbid-read",
    "replies": "--forbid-reply",
}


class RuleDraft(Struct, frozen=True):
    rule: Rule
    """It forbids the action only if the user objected to that. It has no text if they stated no rule."""
    breadths: list[Breadth]
    """Narrowest first."""
    taken: Collection[str] = ()
    """The ids that are in use."""
    objection: str = ""
    """The complaint's plainest sentence, if there was a complaint."""

    @property
    def choices(self) -> list[Breadth]:
        """The breadths, after one that forbids nothing if the rule is drafted so."""
        if self.rule.checked or not self.breadths:
            return self.breadths
        return [Breadth("nothing: only keep the rule in the context", Forbid()), *self.breadths]

    @property
    def against_recurrence(self) -> Rule:
        """A rule whose pattern matches the action, if any can. Its words still say what the user wanted."""
        best = best_of(self.breadths)
        if self.rule.checked:
            return self.rule
        text = self.objection or "Avoid this action"
        return replace(self.rule, text=text, forbid=best.forbid if best else Forbid())

    def applied(self, rule: Rule, breadth: Breadth) -> Rule:
        """Returns the drafted rule at this breadth, or another rule that now forbids it too."""
        if rule is not self.rule:
            pairs = zip(astuple(rule.forbid), astuple(breadth.forbid), strict=True)
            return replace(rule, forbid=Forbid(*(tuple(dict.fromkeys(ours + more)) for ours, more in pairs)))
        if breadth.forbid == rule.forbid:
            return rule
        if not rule.checked or any(rule.text == _text_for(each) for each in self.breadths):
            text = _text_for(breadth)
            rule = replace(rule, text=text, id=rule_from_text(text, self.taken).id)
        return replace(rule, forbid=breadth.forbid)


def draft_rule(
    explanation: Explanation, project: str, taken: Collection[str] = (), line: str = ""
) -> RuleDraft:
    """`taken` has the ids in use, and `line` is the one that the user chose in the action, if any."""
    action, named = explanation.actions[0].entry, terms(explanation.subject) - COMMON
    said, names_the_action = _objection(explanation, project)
    claim = Claim(said)
    if names_the_action:
        named = objected_terms(said)
    breadths = breadths_of(action, project, named, line)
    best = best_of(breadths)
    is_chosen = bool(line) or not explanation.complaint
    is_outcry = claim.asks and not named and action.kind is Kind.CALL  # "What are you doing?"
    if best and (names_the_action or is_chosen or is_outcry):
        # "Don't stash" is a rule as it stands. "Why did you stash?" is not.
        is_a_rule = names_the_action and claim.forbids and not claim.asks
        rule = replace(rule_from_text(said if is_a_rule else _text_for(best), taken), forbid=best.forbid)
    else:
        is_a_rule = not claim.asks and rule_chance(said) >= 1 / 2
        rule = Rule(rule_from_text(said, taken).id, said if is_a_rule else "")
    # The complaint is where the rule was first stated, unless the agent had been told before.
    was_told = any(told.is_on_subject for told in explanation.told)
    return RuleDraft(replace(rule, statement="" if was_told else said), breadths, taken, said)


def adding_command(rule: Rule) -> str:
    """Returns the command line that adds a drafted rule to the ledger."""
    flags = [f"{_FLAGS[key]}={value}" for key, values in asdict(rule.forbid).items() for value in values]
    return shlex.join(["lapse", "rules", "add", *flags, "--", rule.text])


def _objection(explanation: Explanation, project: str) -> tuple[str, bool]:
    """Returns the complaint's plainest sentence, and whether it names what a pattern could forbid."""
    if not explanation.complaint:
        return "", False
    action = explanation.actions[0].entry
    sentences = [sentence.text for sentence in typed_in(explanation.subject)][:_MOST_SENTENCES]
    naming = [text for text in sentences if _objects_to(action, text, project)]
    return plainest_objection(naming or sentences, terms(headline_of(action)) - COMMON), bool(naming)


def _objects_to(action: Entry, sentence: str, project: str) -> bool:
    if action.kind is Kind.REPLY and not Claim(sentence).bans:
        return False  # "Why unstaged?" is about what the reply tells of, and not about its words.
    return any(breadth.is_named for breadth in breadths_of(action, project, objected_terms(sentence)))


def _text_for(breadth: Breadth) -> str:
    if breadth.forbid.commands:
        return f"Do not run {breadth.label.removeprefix('any ')}"
    return f"Avoid {breadth.label}"


def matches_by_breadth(draft: RuleDraft, transcript: Transcript) -> list[tuple[Breadth, list[RankedAction]]]:
    rules = [Rule(str(number), "", forbid=breadth.forbid) for number, breadth in enumerate(draft.breadths)]
    return list(zip(draft.breadths, actions_matching(rules, transcript), strict=True))


def actions_matching(rules: Sequence[Rule], transcript: Transcript) -> list[list[RankedAction]]:
    """Returns, for each rule, the calls and replies of the session that it would flag."""
    found: dict[str, dict[Entry, RankedAction]] = {rule.id: {} for rule in rules}
    for thread in transcript.threads:
        for matched in match_thread(thread, rules, transcript.project, transcript.parent_of(thread)).matched:
            found[matched.match.rule.id][matched.entry] = RankedAction(matched.entry, thread)
    return [list(actions.values()) for actions in found.values()]
