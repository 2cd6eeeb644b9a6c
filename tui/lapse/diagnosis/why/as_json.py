"""Corrections and explanations as the JSON that scripts depend on. Keys may be added, and never changed."""

from msgspec.structs import asdict

from lapse.diagnosis.lifetime import author
from lapse.diagnosis.why.actions import RankedAction, target_of
from lapse.diagnosis.why.corrections import Correction
from lapse.diagnosis.why.drafting import RuleDraft, matches_by_breadth
from lapse.diagnosis.why.explaining import Explanation
from lapse.diagnosis.why.leads import Lead
from lapse.diagnosis.why.told import Told
from lapse.rules.rule import Forbid
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread, Transcript

Json = dict[str, object]


def correction_json(correction: Correction) -> Json:
    about = {"turn": correction.turn, "score": correction.score, "signs": correction.signs}
    return _cited(correction.entry, correction.text) | about


def explanation_json(explanation: Explanation) -> Json:
    complaint, reasoning, actions = explanation.complaint, explanation.reasoning, explanation.actions
    return {
        "complaint": _cited(complaint, complaint.words) if complaint else None,
        "actions": [_action(action) for action in actions],
        "reasoning": _cited(reasoning, reasoning.text) if reasoning else None,
        "statements": [_told(told) for told in explanation.told],
        "leads": [_lead(lead, actions[0].thread) for lead in explanation.leads],
        "circumstances": [circumstance._asdict() for circumstance in explanation.circumstances],
    }


def draft_json(draft: RuleDraft, transcript: Transcript) -> Json:
    breadths = [
        {
            "label": breadth.label,
            "forbid": _stated(breadth.forbid),
            "matches": [{"thread": a.thread.id, "turn": a.turn, "line": a.entry.line} for a in actions],
        }
        for breadth, actions in matches_by_breadth(draft, transcript)
    ]
    return {
        "id": draft.rule.id,
        "text": draft.rule.text,
        "forbid": _stated(draft.rule.forbid),
        "breadths": breadths,
    }


def _stated(forbid: Forbid) -> Json:
    return {key: values for key, values in asdict(forbid).items() if values}


def _cited(entry: Entry, text: str) -> Json:
    return {"file": entry.file, "line": entry.line, "text": text}


def _action(action: RankedAction) -> Json:
    entry = action.entry
    about = {"thread": action.thread.id, "turn": action.turn, "kind": entry.kind, "tool": entry.name or None}
    return _cited(entry, target_of(entry) or entry.text) | about


def _told(told: Told) -> Json:
    return _cited(told.message.entry, told.sentence.text) | {
        "question": told.sentence.question or None,
        "source": told.message.source,
        "turn": told.message.turn,
        "on_subject": told.is_on_subject,
        "relation": told.relation,
        "presence": told.presence,
        "tokens_back": told.tokens_back,
    }


def _lead(lead: Lead, thread: Thread) -> Json:
    about = {"kind": lead.entry.kind, "author": author(lead.entry, thread), "words": lead.words}
    return _cited(lead.entry, lead.text) | about | {"first": lead.is_first}
