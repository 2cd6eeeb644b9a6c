"""`lapse report`: the diagnosis, without a screen."""

import time
from typing import NoReturn

import click

from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import TONE_COLOURS, Exit, finish, note, print_json, say
from lapse.diagnosis import sentences
from lapse.diagnosis.as_json import report_json
from lapse.diagnosis.following import POLL_SECONDS, Following, news
from lapse.diagnosis.lifetime import lifetime
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.remedies import remedy
from lapse.diagnosis.result import Diagnosis, RuleReport
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.captions import entry_gist, thread_caption
from lapse.transcript.model import Thread, Transcript
from lapse.units import counted, short_count, sparkline

_MOST_LISTED = 20
_SPARK_WIDTH = 60


@click.command("report")
@transcript_options
@click.option(
    "--follow", is_flag=True, help="Then keep reading, and tell of each rule that is lost or broken."
)
@json_option
def command(opening: Opening, follow: bool, as_json: bool) -> None:
    """Say where each rule left the context, and what broke it.

    \b
    Example:
      lapse report SESSION.jsonl --ledger lapse.yaml
    """
    if follow:
        _follow(opening, as_json)
    report(opening, as_json)


def report(opening: Opening, as_json: bool = False) -> None:
    diagnosis = opening.diagnose()
    _show(diagnosis, opening, as_json)
    finish(Exit.FOUND if diagnosis.found_something else Exit.NOTHING_FOUND)


def _follow(opening: Opening, as_json: bool) -> NoReturn:
    """Ends on Ctrl-C. With --json, each piece of news is one more line."""
    following = Following(opening, opening.start_loading())
    known = opening.diagnose(opening.with_window(following.catch_up()))
    _show(known, opening, as_json)
    while True:
        time.sleep(POLL_SECONDS)
        if not following.has_changed(known):
            continue
        try:
            before, known = known, opening.diagnose(opening.with_window(following.catch_up()))
        except LapseError as error:  # A file that is being replaced or edited may be whole again soon.
            note(f"{error}; still following")
            continue
        for sentence in news(before, known):
            if as_json:
                print_json({"news": sentence})
            else:
                say(f"! {sentence}", colour="red")


def _show(diagnosis: Diagnosis, opening: Opening, as_json: bool) -> None:
    thread = diagnosis.transcript.thread(opening.thread)
    if as_json:
        print_json(report_json(diagnosis, thread))
    else:
        _print(diagnosis, thread)


def _print(diagnosis: Diagnosis, thread: Thread) -> None:
    transcript, answer = diagnosis.transcript, sentences.answer(diagnosis)
    say(f"{sentences.SIGNS[answer.tone]} {answer.text}", colour=TONE_COLOURS.get(answer.tone), bold=True)
    say(sentences.overview(transcript, thread))
    _print_tokens(thread)
    _section(
        "Compactions",
        [
            f"turn {c.turn}, line {c.line}: {sentences.compaction_sentence(thread, c)}"
            for c in thread.compactions
        ],
    )
    _section(
        "Subagents (see one with --thread ID)",
        [one_line(f"{t.id}: {counted(len(t.turns), 'turn')}  {t.title}") for t in transcript.threads[1:]],
    )
    for rule in diagnosis.rules:
        _print_rule(rule, thread, transcript)
    _section("Loops", [sentences.loop_sentence(loop) for loop in diagnosis.loops])
    caps = [advice.sentence for advice in diagnosis.caps.get(thread.id, ())]
    _section("Caps that would help (`lapse window` shows what filled the context)", caps)
    unread = [f"{call.file}:{call.line}: {entry_gist(call, width=100)}" for call in diagnosis.unread]
    _section(sentences.unread_sentence(len(unread)), unread)
    _section("Findings", [f"{f.file}:{f.line}: {f.code}: {f.message}" for f in diagnosis.findings])
    if transcript.unknown_records:
        say(f"\nSkipped {counted(transcript.unknown_records, 'record')} of a type that Lapse does not know.")
    if diagnosis.rules:
        say(f"\nLedger: {diagnosis.ledger.path or 'none'}. Judge: {diagnosis.judge}.")
    else:
        say(f"\n{sentences.HOW_TO_MAKE_A_LEDGER}")
        say("\nOr pass --suggest, to follow the rules that the user stated in the conversation.")


def _print_tokens(thread: Thread) -> None:
    if not thread.turns:
        return
    peak = max(thread.turns, key=lambda turn: turn.input_tokens)
    estimated = sum(turn.estimated for turn in thread.turns)
    facts = [f"peak {short_count(peak.input_tokens)} tokens at turn {peak.number}"]
    facts += [f"window {short_count(thread.window)}"] if thread.window else []
    facts += [f"{counted(estimated, 'turn')} estimated"] if estimated else []
    say(f"{sparkline([turn.input_tokens for turn in thread.turns], _SPARK_WIDTH)}  {', '.join(facts)}")


def _print_rule(report: RuleReport, thread: Thread, transcript: Transcript) -> None:
    rows = []
    for moment in lifetime(report, thread):
        evidence = moment.evidence
        quote = f", line {evidence.entry.line}: {one_line(evidence.sentence, 160)}" if evidence else ""
        rows.append(f"turn {moment.turn:<5} {moment.what}{quote}")
    rows += [f"never received by {thread_caption(subagent)}" for subagent in report.unreceived]
    title = f"{report.rule.id}{' (suggested)' if report.suggested else ''}: {one_line(report.rule.text)}"
    _section(title, rows or ["never stated in this thread"])
    for violation in report.violations[:_MOST_LISTED]:
        say(f"  ✗ {sentences.violation_sentence(violation)}", colour="red")
        where = f"{violation.entry.file}:{violation.entry.line}"
        say(f"    {where}  {one_line(sentences.offence(violation), 160)}")
    _say_more(len(report.violations))
    for advice in dict.fromkeys(remedy(violation, transcript) for violation in report.violations):
        say(f"  Fix: {advice}")
    if not report.rule.checked:
        say("  not checked: the rule forbids nothing that an action could be matched against")


def _section(title: str, rows: list[str]) -> None:
    if rows:
        say(f"\n{title}", bold=True)
        for row in rows[:_MOST_LISTED]:
            say(f"  {row}")
        _say_more(len(rows))


def _say_more(count: int) -> None:
    if count > _MOST_LISTED:
        say(f"  … and {count - _MOST_LISTED:,} more, which --json lists")
