"""`lapse audit`: damage in the history."""

import click

from lapse.cli.options import json_option, reading_options
from lapse.cli.output import Exit, finish, print_json, say
from lapse.diagnosis.as_json import finding_json
from lapse.diagnosis.audit import audit, role_sequence
from lapse.diagnosis.audit.provider_error import locate_error
from lapse.diagnosis.audit.wording import headline, reach
from lapse.diagnosis.opening import Opening
from lapse.diagnosis.result import Finding


@click.command("audit")
@reading_options
@click.option("--turn", type=int, help="Show this turn's roles, and only the findings that affect it.")
@click.option("--error", metavar="TEXT", help="A provider's error message: point at the line behind it.")
@json_option
def command(opening: Opening, turn: int | None, error: str | None, as_json: bool) -> None:
    """Find damage in the history that the model was sent.

    \b
    Examples:
      lapse audit SESSION.jsonl
      lapse audit SESSION.jsonl --turn 18
      lapse audit SESSION.jsonl --error 'messages.14.content.0: text content blocks must be non-empty'
    """
    transcript = opening.load()
    thread = transcript.thread(opening.thread)
    roles = role_sequence(thread.final_context if turn is None else thread.turn(turn).context)
    located = None if error is None else locate_error(error, thread, turn)
    findings = audit(transcript)
    if turn is not None:
        findings = [finding for finding in findings if finding.thread == thread.id and turn in finding.turns]
    if as_json:
        print_json(
            {
                "findings": [finding_json(finding) for finding in findings],
                "roles": roles,
                "error": finding_json(located) if located else None,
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
    finish(Exit.FOUND if findings else Exit.NOTHING_FOUND)


def _print_findings(findings: list[Finding]) -> None:
    say(headline(len(findings)), bold=True)
    for finding in findings:
        say(f"{finding.file}:{finding.line}: {finding.code}: {finding.message}", colour="yellow")
        say(f"  {reach(finding)} {finding.remedy}")
