"""`lapse audit`: damage in the history."""

from pathlib import Path

import click
from msgspec.structs import asdict

from lapse.cli.options import PATH, json_option, reading_options
from lapse.cli.output import exit_status, finish, print_json, say
from lapse.diagnosis.as_json import finding_json
from lapse.diagnosis.audit import audit, role_sequence
from lapse.diagnosis.audit.provider_error import locate_error, logged_error
from lapse.diagnosis.audit.wording import headline, reach, worst_first
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.repair import Repair, check_destination, repair
from lapse.diagnosis.result import Finding
from lapse.transcript.model import Transcript


@click.command("audit")
@reading_options
@click.option("--turn", type=int, help="Show this turn's roles, and only the findings that affect it.")
@click.option("--error", metavar="TEXT", help="A provider's error message: point at the line behind it.")
@click.option("--fix", "out", type=PATH, metavar="OUT", help="Write a repaired copy, and list the changes.")
@click.option("--force", is_flag=True, help="Let --fix replace an existing file, but never the transcript.")
@json_option
def command(
    open_options: OpenOptions,
    turn: int | None,
    error: str | None,
    out: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Find damage in the history that the model was sent.

    \b
    Examples:
      lapse audit SESSION.jsonl
      lapse audit SESSION.jsonl --turn 18
      lapse audit SESSION.jsonl --fix REPAIRED.jsonl
      lapse audit SESSION.jsonl --error 'messages.14.content.0: text content blocks must be non-empty'
    """
    transcript = open_options.load()
    thread = transcript.thread(open_options.thread)
    located = None
    if error is not None:
        located = locate_error(error, thread, turn)
    elif turn is None:
        located = logged_error(thread)
    findings, context, when = audit(transcript), thread.final_context, "At the end"
    if turn is not None:
        context, when = thread.turn(turn).context, f"Turn {turn}"
        findings = [finding for finding in findings if finding.thread == thread.id and turn in finding.turns]
    roles = role_sequence(context)
    fix = _fix(transcript, out, force) if out else None
    if as_json:
        print_json(
            {
                "findings": [finding_json(finding) for finding in findings],
                "roles": roles,
                "error": finding_json(located) if located else None,
                "fix": _fix_json(fix, out) if fix and out else None,
            }
        )
    else:
        if located and error is not None:  # The log's own error is among the findings.
            say(f"{located.file}:{located.line}: {located.message} {located.remedy}".rstrip(), bold=True)
            say()
        _print_findings(findings)
        say(f"\n{when}: {roles}")
        if fix and out:
            say("\n" + fix.sentence(out), bold=True)
            for line in fix.lines():
                say(f"  {line}")
    finish(exit_status(findings))


def _fix(transcript: Transcript, out: Path, force: bool) -> Repair:
    check_destination(transcript.files, out, force=force)
    done = repair(transcript)
    done.save(out, force=force)
    return done


def _fix_json(fix: Repair, out: Path) -> dict[str, object]:
    return {
        "out": str(out),
        "clean": not fix.left,
        "changes": [asdict(change) for change in fix.changes],
        "left": [finding_json(finding) | {"reason": fix.why_left(finding)} for finding in fix.left],
    }


def _print_findings(findings: list[Finding]) -> None:
    say(headline(len(findings)), bold=True)
    for finding in worst_first(findings):
        say(f"{finding.file}:{finding.line}: {finding.code}: {finding.message}", colour="yellow")
        say(f"  {reach(finding)} {finding.remedy}")
