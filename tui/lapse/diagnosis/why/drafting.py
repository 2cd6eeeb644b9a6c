"""Drafts the rule that an explained action broke, from the complaint and the action together."""

import shlex
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from lapse.diagnosis.why.actions import RankedAction, headline_of
from lapse.diagnosis.why.corrections import plainest_objection
from lapse.diagnosis.why.explaining import Explanation
from lapse.rules.language.claim import Claim
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.rule import Forbid, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.forbids import Breadth, best_of, breadths_of
from lapse.rules.typed import typed_in
from lapse.rules.violations import match_thread
from lapse.transcript.entry import Entry
from lapse.transcript.model import Transcript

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
    """With the breadth that fits best. It forbids nothing if no pattern can match the action."""
    breadths: list[Breadth]
    """Narrowest first."""
    taken: Collection[str] = ()
    """The ids that are in use."""

    def applied(self, rule: Rule, breadth: Breadth) -> Rule:
        """Returns the drafted rule at this breadth, or another rule that now forbids it too."""
        if rule is not self.rule:
            pairs = zip(astuple(rule.forbid), astuple(breadth.forbid), strict=True)
            return replace(rule, forbid=Forbid(*(tuple(dict.fromkeys(ours + more)) for ours, more in pairs)))
        if any(rule.text == text_for(each) for each in self.breadths):
            text = text_for(breadth)
            rule = replace(rule, text=text, id=rule_from_text(text, self.taken).id)
        return replace(rule, forbid=breadth.forbid)


def draft_rule(
    explanation: Explanation, project: str, taken: Collection[str] = (), line: str = ""
) -> RuleDraft:
    """`taken` has the ids in use, and `line` is the one that the user chose in the action, if any."""
    said, about = "", terms(headline_of(explanation.actions[0].entry)) - COMMON
    if explanation.complaint:
        said = plainest_objection([sentence.text for sentence in typed_in(explanation.subject)], about)
    breadths = breadths_of(explanation.actions[0].entry, project, said or explanation.subject, line)
    best = best_of(breadths)
    # "Don't stash" is a rule as it stands. "Why did you stash?" is not.
    claim = Claim(said)
    is_a_rule = claim.bans and not claim.asks and (best is None or names(said, best))
    text = said if is_a_rule else text_for(best)
    rule = replace(rule_from_text(text, taken), forbid=best.forbid if best else Forbid())
    # The complaint is where the rule was first stated, unless the agent had been told before.
    was_told = any(told.is_on_subject for told in explanation.told)
    return RuleDraft(replace(rule, statement="" if was_told else said), breadths, taken)


def adding_command(rule: Rule) -> str:
    """Returns the command line that adds a drafted rule to the ledger."""
    flags = [f"{_FLAGS[key]}={value}" for key, values in asdict(rule.forbid).items() for value in values]
    return shlex.join(["lapse", "rules", "add", *flags, "--", rule.text])


def names(complaint: str, breadth: Breadth) -> bool:
    """Whether the user's words are about what this would forbid."""
    return bool(terms(complaint) & terms(breadth.label) - COMMON)


def text_for(breadth: Breadth | None) -> str:
    if breadth and breadth.forbid.commands:
        return f"Do not run {breadth.label.removeprefix('any ')}"
    return f"Avoid {breadth.label}" if breadth else "Avoid this action"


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
