"""`lapse audit`: damage in the history."""

from pathlib import Path

import click
from msgspec.structs import asdict

from lapse.cli.options import PATH, json_option, reading_options
from lapse.cli.output import Exit, finish, print_json, say
from lapse.diagnosis.as_json import finding_json
from lapse.diagnosis.audit import audit, role_sequence
from lapse.diagnosis.audit.provider_error import locate_error
from lapse.diagnosis.audit.wording import headline, reach
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.repair import Repair, check_destination, repair
from lapse.diagnosis.result import Finding
from lapse.transcript.model import Transcript


@click.command("audit")
@reading_options
@click.option("--turn", type=int, help="Show this turn's roles, and only the findings that affect it.")
@click.option("--error", metavar="TEXT", help="A provider's error message: point at the line behind it.")
@click.option("--fix", "out", type=PATH, metavar="OUT", help="Write a repaired copy, and list the changes.")
@click.option("--force", is_flag=True, help="Let --fix replace an existing file.")
@json_option
def command(
    opening: Opening, turn: int | None, error: str | None, out: Path | None, force: bool, as_json: bool
) -> None:
    """Find damage in the history that the model was sent.

    \b
    Examples:
      lapse audit SESSION.jsonl
      lapse audit SESSION.jsonl --turn 18
      lapse audit SESSION.jsonl --fix REPAIRED.jsonl
      lapse audit SESSION.jsonl --error 'messages.14.content.0: text content blocks must be non-empty'
    """
    transcript = opening.load()
    thread = transcript.thread(opening.thread)
    roles = role_sequence(thread.final_context if turn is None else thread.turn(turn).context)
    located = None if error is None else locate_error(error, thread, turn)
    findings = audit(transcript)
    if turn is not None:
        findings = [finding for finding in findings if finding.thread == thread.id and turn in finding.turns]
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
        if located:
            say(
                f"{located.file}:{located.line}: {located.message} {located.remedy}".rstrip() + "\n",
                bold=True,
            )
        _print_findings(findings)
        say(f"\n{'At the end' if turn is None else f'Turn {turn}'}: {roles}")
        if fix and out:
            say("\n" + fix.sentence(out), bold=True)
            for line in fix.lines():
                say(f"  {line}")
    finish(Exit.FOUND if findings else Exit.NOTHING_FOUND)


def _fix(transcript: Transcript, out: Path, force: bool) -> Repair:
    check_destination(transcript.path, out, force=force)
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
    for finding in findings:
        say(f"{finding.file}:{finding.line}: {finding.code}: {finding.message}", colour="yellow")
        say(f"  {reach(finding)} {finding.remedy}")
