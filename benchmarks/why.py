"""How often `lapse why` ranks the labelled complaint, action and earlier statement among its first three."""

import json
from collections import Counter

from benchmarks.bench import Bench
from benchmarks.labelled import share
from lapse.diagnosis.why.explaining import Explainer
from lapse.transcript.loading import load

_FIRST = 3


def run(bench: Bench) -> None:
    if not bench.labelled:
        print("  skipped, since --labelled names no folder")
        return
    found: Counter[str] = Counter()
    asked: Counter[str] = Counter()

    def count(what: str, holds: bool) -> None:
        asked[what] += 1
        found[what] += holds

    for row in map(json.loads, (bench.labelled / "labels.jsonl").read_text(encoding="utf-8").splitlines()):
        if "incidents" not in row:
            continue
        explainer = Explainer(load(bench.labelled / "sessions" / row["session"]))
        ranked = [correction.entry.line for correction in explainer.corrections]
        complaints = [incident["line"] for incident in row["incidents"]]
        for correction in explainer.corrections:
            if correction.is_likely and correction.entry.line not in row.get("unclear_incidents", ()):
                count("a flagged correction is a complaint", correction.entry.line in complaints)
        for incident in row["incidents"]:
            count("the complaint", incident["line"] in ranked[:_FIRST])
            story = explainer.about_line(incident["line"], explainer.transcript.main)
            if incident.get("action_line"):
                lines = [action.entry.line for action in story.actions]
                count("the action", incident["action_line"] in lines[:_FIRST])
                count("the action comes first", incident["action_line"] in lines[:1])
            if incident.get("stated_line"):
                lines = [told.message.entry.line for told in story.told]
                count("an earlier statement", incident["stated_line"] in lines[:_FIRST])
    for what in sorted(asked):
        print(f"  {what}: {share(found[what], asked[what])}")
