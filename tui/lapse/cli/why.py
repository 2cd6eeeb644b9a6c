"""`lapse why`: from a complaint to the action, and to what lay behind it."""

import os
import shlex
from pathlib import Path

import click
from msgspec.structs import asdict

from lapse.cli.asking import say_opinion
from lapse.cli.options import json_option, optional_asking_options
from lapse.cli.output import note, print_json, say, say_section
from lapse.diagnosis.as_json import model_json
from lapse.diagnosis.marks import Mark, clear_mark, load_mark, save_mark
from lapse.diagnosis.open_options import NO_PATH, OpenOptions
from lapse.diagnosis.why import wording
from lapse.diagnosis.why.as_json import correction_json, draft_json, explanation_json
from lapse.diagnosis.why.drafting import RuleDraft, adding_command, draft_rule, matches_by_breadth
from lapse.diagnosis.why.explaining import Explainer, Explanation
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.settings import settings
from lapse.transcript.model import Transcript
from lapse.transcript.moments import turn_at
from lapse.units import counted

_MOST_CORRECTIONS = 10
_OTHER_ACTIONS = 4
_MOST_THEMES = 20


@click.command("why")
@optional_asking_options
@click.argument("question", metavar="[TEXT]", required=False)
@click.option(
    "--line", type=click.IntRange(min=1), metavar="N", help="The line of a complaint, call or reply."
)
@click.option("--turn", "when", metavar="N", help="A turn, or a time such as 14:05.")
@click.option(
    "--action",
    "action_line",
    type=click.IntRange(min=1),
    metavar="N",
    help="The line of the action that a complaint or TEXT is about, if not the likeliest.",
)
@click.option("--mark", is_flag=True, help="Remember the action as this transcript's incident.")
@click.option("--note", "note_text", metavar="TEXT", help="Mark it with this note, for the incident report.")
@click.option("--marked", is_flag=True, help="Choose the incident that was marked.")
@click.option("--unmark", is_flag=True, help="Forget the marked incident and its note.")
@json_option
def command(
    open_options: OpenOptions,
    question: str | None,
    line: int | None,
    when: str | None,
    action_line: int | None,
    mark: bool,
    note_text: str | None,
    marked: bool,
    unmark: bool,
    as_json: bool,
) -> None:
    """List the user's likely corrections, or say what led to one action.

    Choose the action by a correction's line, its own line, its turn, or a few words about it.
    With a folder for PATH, it lists the corrections of all its sessions, and those that recur first.
    Without one, it looks in every agent's usual folders.

    \b
    Examples:
      lapse why SESSION.jsonl
      lapse why
      lapse why SESSION.jsonl --line 212 --note 'Second time this week'
      lapse why SESSION.jsonl 'added a lock to charge.py'
    """
    _check_choice(question, line, when, marked, action_line)
    if (mark or note_text is not None) and str(open_options.path) == "-":
        raise LapseError("a transcript from standard input keeps no mark; save it as a file first")
    path = None if open_options.path == NO_PATH else open_options.path
    is_folder = path is None or os.path.isdir(path)  # noqa: PTH112 (Path raises on a name that is too long)
    names_action = any((question, line, when, mark, note_text, marked, unmark))
    if open_options.names_model and (is_folder or names_action):
        raise click.UsageError("a model is asked only for the corrections of one session")
    if is_folder:
        if names_action:
            raise click.UsageError("name one session to ask about an action")
        _show_themes(path, as_json)
        return
    transcript = open_options.load()
    thread, explainer = transcript.thread(open_options.thread), Explainer(transcript)
    if unmark:
        clear_mark(transcript.path)
        if as_json:
            print_json({"marked": False})
        else:
            say("No incident is marked now.")
        return
    known = load_mark(transcript.path)
    if line is not None:
        explanation = explainer.about_line(line, thread)
    elif when is not None:
        explanation = explainer.about_turn(turn_at(thread, when), thread)
    elif question is not None:
        explanation = explainer.about_question(question, [thread] if open_options.thread else [])
    elif marked or mark or note_text is not None:
        if known is None:
            raise LapseError("no incident is marked; choose one by TEXT, --line or --turn", transcript.path)
        explanation = explainer.about_mark(known)
    else:
        _show_corrections(explainer, open_options, as_json)
        return
    if action_line:
        explanation = explainer.with_line(explanation, action_line, thread)
    if mark or note_text is not None:
        known = explainer.mark_for(explanation, known, note_text)
        save_mark(transcript.path, known)
    _show_explanation(explanation, transcript, known, as_json)


def _check_choice(
    question: str | None, line: int | None, when: str | None, marked: bool, action_line: int | None
) -> None:
    if action_line and not (question or line):
        raise click.UsageError("--action goes with a complaint's --line, or with TEXT")
    if marked + sum(choice is not None for choice in (question, line, when)) > 1:
        raise click.UsageError("choose by one of TEXT, --line, --turn and --marked")
    if question is not None and not question.strip():
        raise click.UsageError("TEXT is empty; give a few words about the action")


def _show_explanation(
    explanation: Explanation, transcript: Transcript, mark: Mark | None, as_json: bool
) -> None:
    action = explanation.actions[0] if explanation.actions else None
    if not (action and mark and mark.is_of(action.thread.id, action.entry.line)):
        mark = None
    draft = draft_rule(explanation, transcript.project) if action else None
    if as_json:
        more = {"marked": mark is not None, "note": mark and mark.note}
        print_json(explanation_json(explanation) | more | {"rule": draft and draft_json(draft, transcript)})
        return
    _print(explanation, transcript.project)
    if draft and draft.breadths:
        _print_draft(draft, transcript)
    if mark:
        say(f"\nMarked as the incident. {mark.note}".rstrip(), bold=True)


def _print_draft(draft: RuleDraft, transcript: Transcript) -> None:
    rows = []
    for breadth, actions in matches_by_breadth(draft, transcript):
        sign = "→" if breadth.forbid == draft.rule.forbid else " "
        rows.append(f"{sign} {breadth.label}: {wording.matches_sentence(actions)}")
    say_section("A rule could forbid, narrowest first", rows)
    if not draft.rule.checked:
        say("  The user's words object to none of these, so the draft forbids nothing.")
    if draft.rule.text:
        say(f"  {adding_command(draft.rule)}", colour="cyan")


def _show_themes(folder: Path | None, as_json: bool) -> None:
    from lapse.catalog.finding import find_sessions
    from lapse.catalog.recurring import themes_in
    from lapse.cli.scan import summaries_of
    from lapse.cli.sessions import say_where_it_looked, shown

    sessions = find_sessions(folder)
    # With the options that `scan` has, each finds the other's summaries in the cache.
    summaries = summaries_of(sessions, OpenOptions.from_settings(note))
    read = [summary for summary in summaries if not (summary.foreign or summary.unreadable)]
    if not read:
        say_where_it_looked(folder)
    themes = themes_in(read)
    if as_json:
        corrections = [
            {"path": str(said.session.path), "group": group, "times": len(theme.said)}
            | asdict(said.correction)
            for group, theme in enumerate(themes, 1)
            for said in theme.said
        ]
        print_json({"corrections": corrections})
        return
    if not themes:
        if read:
            say(f"{wording.NO_CORRECTIONS} Lapse read {counted(len(read), 'session')}.")
        return
    say("Messages that may object to what an agent did: those that recur, and then the likeliest", bold=True)
    for theme in themes[:_MOST_THEMES]:
        say("")
        if theme.sentence:
            say(theme.sentence.capitalize(), bold=True)
        for correction, session in theme.said[:_MOST_CORRECTIONS]:
            say(f"  {correction.text}")
            say(f"    lapse why {shlex.quote(shown(session.path))} --line {correction.line}", colour="cyan")
    if len(themes) > _MOST_THEMES:
        say(f"\n… and {len(themes) - _MOST_THEMES:,} more, which --json lists")


def _show_corrections(explainer: Explainer, open_options: OpenOptions, as_json: bool) -> None:
    opinion = open_options.opinion(explainer.transcript, "correction")
    if as_json:
        corrections = [correction_json(correction) for correction in explainer.corrections]
        print_json({"corrections": corrections} | model_json(opinion))
        return
    _print_corrections(explainer)
    say_opinion(opinion)


def _print_corrections(explainer: Explainer) -> None:
    corrections = explainer.corrections
    file = shlex.quote(str(explainer.transcript.path))
    if not corrections:
        say(f"{wording.NO_CORRECTIONS} To ask about an action: lapse why {file} 'WORDS'")
        return
    say("Messages that may object to what the agent did, likeliest first", bold=True)
    for correction in corrections[:_MOST_CORRECTIONS]:
        say(f"\n  {one_line(correction.text, 200)}")
        say(f"    {wording.correction_place(correction)}", colour="cyan")
    if len(corrections) > _MOST_CORRECTIONS:
        say(f"\n  … and {len(corrections) - _MOST_CORRECTIONS} more, which --json lists")
    say(f"\nTo see what led to one: lapse why {file} --line {corrections[0].entry.line}")


def _print(explanation: Explanation, project: str) -> None:
    if explanation.complaint:
        say(f"Line {explanation.complaint.line}: {one_line(explanation.subject, 300)}\n", bold=True)
    if not explanation.actions:
        say(wording.no_action_sentence(explanation))
        return
    action, *others = explanation.actions
    say(
        f"{'The likeliest action' if explanation.subject else 'The action'}, {wording.action_place(action)}",
        bold=True,
    )
    say(f"  {wording.action_sentence(action, project, 300)}")
    if explanation.reasoning:
        reasoning, words = explanation.reasoning, wording.last_words(explanation.reasoning.text, 400)
        say(f"  {wording.reasoning_label(reasoning)}, line {reasoning.line}: {words}")
    rows = [f"{wording.action_place(a)}  {wording.action_sentence(a, project, 90)}" for a in others]
    say_section("Or else (add --action and its line to choose one)", rows[:_OTHER_ACTIONS])
    rows = list(filter(None, [wording.told_verdict(explanation)]))
    for told in explanation.told:
        rows += [f"{wording.told_place(told)}: {wording.presence_sentence(told, settings().buried)}"]
        rows += [f"  {wording.told_words(told)}"]
    say_section("What it had been told", rows)
    rows = []
    for lead in explanation.leads:
        rows += [wording.lead_place(lead, action.thread), f"  {one_line(lead.text, 240)}"]
    say_section(f"Leads. {wording.LEADS_ARE_GUESSES}", rows)
    say_section("What else had changed", [f"line {c.line}: {c.text}" for c in explanation.circumstances])
