"""`lapse rules suggest`: the rules that the user stated in a transcript."""

import shlex

import click
import msgspec

from lapse.cli.options import json_option, reading_options
from lapse.cli.output import print_json, say
from lapse.diagnosis.opening import Opening
from lapse.rules.rule import CHAT
from lapse.rules.suggest import Suggestion, suggest
from lapse.units import counted


@click.command("suggest")
@reading_options
@json_option
def command(opening: Opening, as_json: bool) -> None:
    """Find the rules that the user stated, and the opening request.

    Reads prompts, notes on refused tool calls, slash commands, messages sent mid-turn and steering files.
    It writes nothing.

    \b
    Example:
      lapse rules suggest SESSION.jsonl
    """
    transcript = opening.load()
    thread = transcript.thread(opening.thread)
    found = suggest(transcript, thread)
    goal = next((suggestion for suggestion in found if suggestion.is_goal), None)
    rules = [suggestion for suggestion in found if not suggestion.is_goal]
    if as_json:
        listed = [_as_json(rule) for rule in rules]
        print_json({"thread": thread.id, "goal": _as_json(goal) if goal else None, "suggestions": listed})
        return
    if goal:
        say(f"Goal, {_place(goal)}", bold=True)
        say(f"  {goal.rule.text}\n")
    if not rules:
        say("No stated rules found. To write one yourself: lapse rules add 'TEXT'")
        return
    say(f"{counted(len(rules), 'suggested rule')}", bold=True)
    for suggestion in rules:
        _show(suggestion)


def _show(suggestion: Suggestion) -> None:
    say(f"\n{suggestion.rule.id}, {_place(suggestion)}", bold=True)
    say(f"  {suggestion.rule.text}")
    for key, patterns in _forbidden(suggestion).items():
        say(f"  forbids {key}: {', '.join(patterns)}")
    say(f"  lapse rules add {_quoted(suggestion.rule.text)}", colour="cyan")


def _quoted(text: str) -> str:
    """Double quotes read better around an apostrophe, and are safe if the shell expands nothing in them."""
    return f'"{text}"' if "'" in text and not set(text) & set('"$`\\!') else shlex.quote(text)


def _place(suggestion: Suggestion) -> str:
    source = "" if suggestion.rule.source == CHAT else f", in {suggestion.rule.source}"
    return f"turn {suggestion.turn}, line {suggestion.entry.line}{source}"


def _forbidden(suggestion: Suggestion) -> dict[str, tuple[str, ...]]:
    return {
        key: patterns for key, patterns in msgspec.structs.asdict(suggestion.rule.forbid).items() if patterns
    }


def _as_json(suggestion: Suggestion) -> dict[str, object]:
    return {
        "id": suggestion.rule.id,
        "text": suggestion.rule.text,
        "source": suggestion.rule.source,
        "forbid": _forbidden(suggestion),
        "turn": suggestion.turn,
        "file": suggestion.entry.file,
        "line": suggestion.entry.line,
    }
