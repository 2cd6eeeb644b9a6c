"""Precision and recall of suggested rules, on model-labelled messages that were never tuned on."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from lapse.rules.suggest.statements import rules_in

HELD_OUT = Path(__file__).parent / "cases" / "held-out" / "suggestions.jsonl"


def run(bench: Bench) -> None:
    print(f"  {score(HELD_OUT)}")


def score(path: Path) -> str:
    messages = suggested = right = stated = found = 0
    for message, rules in cases_in(path):
        suggestions = rules_in(message)
        messages += 1
        suggested += len(suggestions)
        stated += len(rules)
        right += sum(any(conveys(text, rule) for rule in rules) for text in suggestions)
        found += sum(any(conveys(text, rule) for text in suggestions) for rule in rules)
    return f"{messages} messages: precision {_share(right, suggested)}, recall {_share(found, stated)}"


def cases_in(path: Path) -> Iterator[tuple[str, list[str]]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        yield case["message"], case["rules"]


def conveys(suggestion: str, rule: str) -> bool:
    """A suggestion is right if it holds the whole rule, or is a piece of at least half its length."""
    suggestion, rule = _bare(suggestion), _bare(rule)
    return rule in suggestion or (suggestion in rule and len(suggestion) >= len(rule) / 2)


def _bare(text: str) -> str:
    return text.casefold().strip(" .,!")


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / (whole or 1):.0%})"
