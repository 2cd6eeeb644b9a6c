"""Makes an incident of any action. If it breaks no rule, a drafted one tells whether it recurs."""

from msgspec.structs import asdict, replace

from lapse.diagnosis.result import Diagnosis, RuleReport, Violation
from lapse.diagnosis.why import wording
from lapse.diagnosis.why.actions import RankedAction, headline_of
from lapse.diagnosis.why.drafting import actions_matching, draft_rule
from lapse.diagnosis.why.explaining import Explainer, Explanation
from lapse.diagnosis.why.told import Told
from lapse.errors import LapseError
from lapse.replay.incident import Incident, find_incident, incident_at
from lapse.rules.language.claim import Claim
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.rule import Rule
from lapse.rules.states import Cause
from lapse.rules.suggest.forbids import breadths_of
from lapse.rules.suggest.model import chance_of, fitted
from lapse.rules.timeline import Timeline


def choose_incident(
    diagnosis: Diagnosis,
    *,
    rule_id: str | None = None,
    turn: int | None = None,
    line: int | None = None,
    thread: str | None = None,
    task: str | None = None,
    has_check: bool = False,
) -> Incident:
    """Returns the incident at this line or turn; or else the marked one, or the first violation."""
    transcript = diagnosis.transcript
    explainer = Explainer(transcript, diagnosis.findings)
    mark = diagnosis.mark
    if mark and line == mark.complaint_line:  # The user has said which action it is about.
        explanation = explainer.about_mark(mark)
    elif line is not None:
        explanation = explainer.about_line(line, transcript.thread(thread))
    elif turn is not None and rule_id is None and not diagnosis.rules:
        explanation = explainer.about_turn(turn, transcript.thread(thread))
    elif mark and rule_id is None and turn is None and thread in (None, mark.thread):
        explanation = explainer.about_mark(mark)
    else:
        return find_incident(diagnosis, rule_id, turn, thread, task, has_check=has_check)
    if not explanation.actions:
        raise LapseError(wording.no_action_sentence(explanation), transcript.path)
    action = explanation.actions[0]
    if rule_id:
        return find_incident(diagnosis, rule_id, action.turn, action.thread.id, task, has_check=has_check)
    return incident_of(diagnosis, action, explanation.subject, _rule_for(diagnosis, explanation), task)


def incident_of(
    diagnosis: Diagnosis, action: RankedAction, subject: str, rule: Rule, task: str | None = None
) -> Incident:
    """`subject` is the complaint or question. A rule that is not in the ledger is taken as a stand-in."""
    explanation = Explainer(diagnosis.transcript, diagnosis.findings).with_action(
        Explanation(subject), action
    )
    leads = explanation.leads
    if any(report.rule == rule for report in diagnosis.accepted().rules):
        incident = find_incident(diagnosis, rule.id, action.turn, action.thread.id, task, has_check=True)
        return replace(incident, leads=leads)
    # Nobody stated this rule, so it has no timeline.
    violation = Violation(
        rule=rule,
        thread=action.thread,
        turn=action.turn,
        entry=action.entry,
        path=None,
        evidence=headline_of(action.entry),
        blocked=bool(action.entry.result and action.entry.result.refused),
        cause=Cause.UNSTATED,
        standing=Timeline().at(action.turn),
    )
    report = RuleReport(rule, {}, (violation,))
    incident = incident_at(diagnosis, report, action.thread, action.turn, violation, task)
    stand_in = _what_counts(diagnosis, action, subject, rule)
    ban = next(filter(_seems_a_ban, explanation.told), None)
    if ban:
        stand_in += f' Line {ban.message.entry.line} seems to have forbidden it: "{wording.told_words(ban)}"'
    return replace(incident, leads=leads, stand_in=stand_in, ban=ban)


def _rule_for(diagnosis: Diagnosis, explanation: Explanation) -> Rule:
    """Returns the ledger's rule that the action broke, or else a drafted one."""
    accepted = diagnosis.accepted()
    for violation in (*accepted.violations, *accepted.early_actions):
        if violation.entry is explanation.actions[0].entry:
            return violation.rule
    taken = [report.rule.id for report in diagnosis.rules]
    return draft_rule(explanation, diagnosis.transcript.project, taken).against_recurrence


def _seems_a_ban(told: Told) -> bool:
    # "The test isn't checking that" has the form of a ban, and is no rule.
    is_rule = chance_of(told.sentence, told.message, fitted()) >= 1 / 2
    return told.is_on_subject and is_rule and bool(Claim(told.sentence.text).bans)


def _what_counts(diagnosis: Diagnosis, action: RankedAction, subject: str, rule: Rule) -> str:
    opening = f"No rule covers the action at {wording.action_place(action)}"
    if not rule.checked:
        return f"{opening}, and no pattern matches it, so only your check can tell whether it recurs."
    breadths = breadths_of(action.entry, diagnosis.transcript.project, terms(subject) - COMMON)
    patterns = ", ".join(
        f"{kind} that match `{pattern}`" for kind, each in asdict(rule.forbid).items() for pattern in each
    )
    chosen = next((breadth for breadth in breadths if breadth.forbid == rule.forbid), None)
    (matching,) = actions_matching([rule], diagnosis.transcript)
    matches = wording.matches_sentence(matching)
    label = chosen.label if chosen else patterns
    sentence = f"{opening}, so this counts as repeating it: {label}. In this session that {matches}."
    if subject and chosen and not chosen.is_named:
        sentence += " The user's words do not name that, so a right answer may match too; a check can tell."
    return sentence
