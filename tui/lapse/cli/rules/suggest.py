"""`lapse rules suggest`: the rules that the user stated in a transcript."""

import shlex

import click
import msgspec

from lapse.cli.asking import say_opinion
from lapse.cli.options import asking_options, json_option
from lapse.cli.output import print_json, say
from lapse.diagnosis.as_json import model_json
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.followed import MOST_FROM_A_FILE
from lapse.rules.rule import CHAT
from lapse.rules.suggest.finding import Suggestion, goal_in, suggestions_in
from lapse.rules.typed import messages_in
from lapse.units import counted


@click.command("suggest")
@asking_options
@click.option(
    "--all", "show_all", is_flag=True, help="List every rule of a steering file, not its first few."
)
@json_option
def command(open_options: OpenOptions, show_all: bool, as_json: bool) -> None:
    """Find the rules that the user stated, likeliest first, and the opening request.

    Reads prompts, answers, notes on refused tool calls, messages sent mid-turn and steering files.
    It writes nothing.

    \b
    Example:
      lapse rules suggest SESSION.jsonl
    """
    transcript = open_options.load()
    thread, opinion = transcript.thread(open_options.thread), open_options.opinion(transcript, "rule")
    messages = messages_in(thread)
    rules = suggestions_in(messages)
    goal = goal_in(messages)
    if as_json:
        listed = [_as_json(rule) for rule in rules]
        found = {"thread": thread.id, "goal": _as_json(goal) if goal else None, "suggestions": listed}
        print_json(found | model_json(opinion))
        return
    if goal:
        say(f"Goal, {_place(goal)}", bold=True)
        say(f"  {goal.rule.text}")
    if not rules:
        say("No stated rules found. To write one yourself: lapse rules add 'TEXT'")
    for source in dict.fromkeys(suggestion.rule.source for suggestion in rules):
        group = [suggestion for suggestion in rules if suggestion.rule.source == source]
        where = "the conversation" if source == CHAT else source
        say(f"\n{counted(len(group), 'likely rule')} in {where}", bold=True)
        shown = group if show_all or source == CHAT else group[:MOST_FROM_A_FILE]
        for suggestion in shown:
            _show(suggestion)
        if len(group) > len(shown):
            say(f"\n  … and {len(group) - len(shown)} more, which --all lists")
    say_opinion(opinion)


def _show(suggestion: Suggestion) -> None:
    say(f"\n{suggestion.rule.id}, {_place(suggestion)}", bold=True)
    if suggestion.sentence.question:
        say(f"  asked: {suggestion.sentence.question}")
    say(f"  {suggestion.sentence.text}")
    for key, patterns in _forbidden(suggestion).items():
        say(f"  forbids {key}: {', '.join(patterns)}")
    command = f"lapse rules add {_quoted(suggestion.rule.text)}"
    if suggestion.sentence.question:
        command += f" --statement {_quoted(suggestion.sentence.text)} --no-infer"
    say(f"  {command}", colour="cyan")


def _quoted(text: str) -> str:
    """Quotes the text for a shell."""
    # Double quotes read better around an apostrophe, and are safe if the shell expands nothing in them.
    if "'" in text and not set(text) & set('"$`\\!'):
        return f'"{text}"'
    return shlex.quote(text)


def _place(suggestion: Suggestion) -> str:
    return f"turn {suggestion.message.turn}, line {suggestion.message.entry.line}"


def _forbidden(suggestion: Suggestion) -> dict[str, tuple[str, ...]]:
    return {
        key: patterns for key, patterns in msgspec.structs.asdict(suggestion.rule.forbid).items() if patterns
    }


def _as_json(suggestion: Suggestion) -> dict[str, object]:
    return {
        "id": suggestion.rule.id,
        "text": suggestion.sentence.text if suggestion.sentence.question else suggestion.rule.text,
        "question": suggestion.sentence.question or None,
        "score": round(suggestion.score, 2),
        "source": suggestion.rule.source,
        "forbid": _forbidden(suggestion),
        "turn": suggestion.message.turn,
        "file": suggestion.message.entry.file,
        "line": suggestion.message.entry.line,
    }
