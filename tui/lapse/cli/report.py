"""`lapse report`: the diagnosis, without a screen."""

import time
from itertools import groupby
from typing import Final, NoReturn

import click
from msgspec.structs import replace

from lapse.cli.asking import say_opinion
from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import TONE_COLOURS, exit_status, finish, note, print_json, say, say_section
from lapse.cli.price_ahead import finish_with_prices
from lapse.diagnosis import sentences
from lapse.diagnosis.answer import SIGNS, answer
from lapse.diagnosis.as_json import report_json
from lapse.diagnosis.cost import wording as cost_wording
from lapse.diagnosis.cost.costs import Costs
from lapse.diagnosis.following import POLL_SECONDS, Follower, news
from lapse.diagnosis.invented import invented_instructions
from lapse.diagnosis.lifetime import lifetime, untraced_sentence
from lapse.diagnosis.messages import is_unrecorded
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.remedies import remedy
from lapse.diagnosis.result import Diagnosis, RuleReport
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.captions import entry_gist, thread_caption
from lapse.transcript.model import Thread, Transcript
from lapse.units import counted, short_count, sparkline

_MOST_LISTED = 20
_SPARK_WIDTH = 60
_SOUGHT: Final = ("rule", "violation")


@click.command("report")
@transcript_options
@click.option(
    "--follow", is_flag=True, help="Then keep reading, and tell of each rule that is lost or broken."
)
@json_option
def command(open_options: OpenOptions, follow: bool, as_json: bool) -> None:
    """Say where each rule left the context, and what broke it.

    \b
    Example:
      lapse report SESSION.jsonl --ledger lapse.yaml
    """
    if follow:
        _follow(open_options, as_json)
    report(open_options, as_json)


def report(open_options: OpenOptions, as_json: bool = False) -> None:
    transcript = open_options.with_window(finish_with_prices(open_options.start_loading()))
    diagnosis = replace(open_options, sought=_SOUGHT).diagnose(transcript)
    _show(diagnosis, open_options, as_json)
    finish(exit_status(diagnosis.found_something))


def _follow(open_options: OpenOptions, as_json: bool) -> NoReturn:
    """Prints the report, and then the news until Ctrl-C. With --json, each piece is one more line."""
    following = Follower(open_options, open_options.start_loading())
    known = replace(open_options, sought=_SOUGHT).diagnose(open_options.with_window(following.catch_up()))
    _show(known, open_options, as_json)
    # The user agreed to send what was there, and not whatever comes later.
    open_options = replace(open_options, judging=replace(open_options.judging, confirm=lambda _: False))
    while True:
        time.sleep(POLL_SECONDS)
        if not following.has_changed(known):
            continue
        try:
            before, known = known, open_options.diagnose(open_options.with_window(following.catch_up()))
        except LapseError as error:  # A file that is being replaced or edited may be whole again soon.
            note(f"{error}; still following")
            continue
        for sentence in news(before, known):
            if as_json:
                print_json({"news": sentence})
            else:
                say(f"! {sentence}", colour="red")


def _show(diagnosis: Diagnosis, open_options: OpenOptions, as_json: bool) -> None:
    thread = diagnosis.transcript.thread(open_options.thread)
    if as_json:
        print_json(report_json(diagnosis, thread))
    else:
        _print(diagnosis, thread)


def _print(diagnosis: Diagnosis, thread: Thread) -> None:
    transcript, told = diagnosis.transcript, answer(diagnosis)
    say(f"{SIGNS[told.tone]} {told.text}", colour=TONE_COLOURS.get(told.tone), bold=True)
    say(sentences.overview(transcript, thread))
    _print_tokens(thread)
    _print_compactions(diagnosis, thread)
    costs = Costs(transcript, thread)
    _section(
        "Subagents (see one with --thread ID)", [_subagent_row(t, costs) for t in transcript.threads[1:]]
    )
    for rule in diagnosis.rules:
        _print_rule(rule, thread, transcript)
    say_opinion(diagnosis.opinion)
    _section("Loops", [sentences.loop_sentence(loop) for loop in diagnosis.loops])
    caps = [advice.sentence for advice in diagnosis.caps.get(thread.id, ())]
    _section("Caps that would help (`lapse window` shows what filled the context)", caps)
    unread = [f"{call.file}:{call.line}: {entry_gist(call, width=100)}" for call in diagnosis.unread]
    _section(sentences.unread_sentence(len(unread)), unread)
    _section("Findings", [f"{f.file}:{f.line}: {f.code}: {f.message}" for f in diagnosis.findings])
    _print_cost(costs, thread)
    if transcript.unknown_records:
        say(f"\nSkipped {counted(transcript.unknown_records, 'record')} of a type that Lapse does not know.")
    if diagnosis.unfollowed:
        say(f"\n{sentences.unfollowed_sentence(diagnosis.unfollowed)} --suggest-all follows them.")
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
    if thread.window:
        facts.append(f"window {short_count(thread.window)}")
    if estimated:
        facts.append(f"{counted(estimated, 'turn')} estimated")
    say(f"{sparkline([turn.input_tokens for turn in thread.turns], _SPARK_WIDTH)}  {', '.join(facts)}")


def _subagent_row(thread: Thread, costs: Costs) -> str:
    facts = [counted(len(thread.turns), "turn"), cost_wording.cost_caption(costs.threads[thread])]
    return one_line(f"{thread.id}: {', '.join(filter(None, facts))}  {thread.title}")


def _print_cost(costs: Costs, thread: Thread) -> None:
    if costs.session.usage:
        rows = [cost_wording.spend_sentence(costs.session)]
        if len(costs.threads) > 1:
            own = cost_wording.spend_sentence(costs.threads[thread])
            rows = [f"all threads  {rows[0]}", f"this thread  {own}"]
        say_section(f"Cost, {cost_wording.ESTIMATE}", [*rows, *cost_wording.caveats(costs.session)])
    events = [f"turn {turn}: {sentence}" for turn, sentence in cost_wording.events(costs)]
    _section(cost_wording.events_title(costs), events)


def _print_compactions(diagnosis: Diagnosis, thread: Thread) -> None:
    if thread.compactions:
        say("\nCompactions", bold=True)
    for turn, together in groupby(thread.compactions[:_MOST_LISTED], key=lambda compaction: compaction.turn):
        for compaction in together:
            say(f"  turn {turn}, line {compaction.line}: {sentences.compaction_sentence(thread, compaction)}")
        if is_unrecorded(thread, turn):
            say("    the log does not show what left the context")
            continue
        messages = diagnosis.messages[thread.id][turn]
        invented = invented_instructions(diagnosis.transcript, thread, turn)
        for row in sentences.compaction_rows(diagnosis, thread, turn, messages, invented, _MOST_LISTED):
            say(f"    {row}")
    _say_more(len(thread.compactions))


def _print_rule(report: RuleReport, thread: Thread, transcript: Transcript) -> None:
    rows = []
    for moment in lifetime(report, thread):
        evidence = moment.evidence
        quote = f", line {evidence.entry.line}: {one_line(evidence.sentence, 160)}" if evidence else ""
        rows.append(f"turn {moment.turn:<5} {moment.what}{quote}")
    rows += [f"never received by {thread_caption(subagent)}" for subagent in report.unreceived]
    title = f"{sentences.rule_name(report)}: {one_line(report.rule.text)}"
    _section(title, rows or [untraced_sentence(report, thread)])
    for violation in report.violations[:_MOST_LISTED]:
        say(f"  ✗ {sentences.violation_sentence(violation)}", colour="red")
        where = f"{violation.entry.file}:{violation.entry.line}"
        say(f"    {where}  {one_line(sentences.violating_action(violation), 160)}")
    _say_more(len(report.violations))
    for advice in dict.fromkeys(remedy(violation, transcript) for violation in report.violations):
        say(f"  Fix: {advice}")
    if report.early_actions:
        say(f"  {sentences.early_sentence(report)}:")
        for action in report.early_actions[-_MOST_LISTED:]:
            where = f"turn {action.turn}{sentences.in_thread(action.thread.id)}, line {action.entry.line}"
            say(f"    ○ {where}: {one_line(sentences.violating_action(action), 160)}")
        _say_more(len(report.early_actions))
    if not report.rule.checked:
        say("  not checked: the rule forbids nothing that an action could be matched against")


def _section(title: str, rows: list[str]) -> None:
    say_section(title, rows[:_MOST_LISTED])
    _say_more(len(rows))


def _say_more(count: int) -> None:
    if count > _MOST_LISTED:
        say(f"  … and {count - _MOST_LISTED:,} more, which --json lists")
