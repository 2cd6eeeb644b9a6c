"""`lapse check`: the violations in a patch."""

import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from lapse.cli.output import exit_status, finish, note, print_json, say
from lapse.errors import LapseError
from lapse.files import read_text, text_from
from lapse.printable import one_line
from lapse.rules.ledger import ledger_in, load_ledger
from lapse.rules.matching import Matcher, RuleMatch
from lapse.transcript.patches import edits_in_patch
from lapse.units import counted

# To pass a patch that could not be read would be to call it clean, so these make it an error.
_SIGN_OF_A_PATCH = re.compile(
    r"""^[ \t]*+(?: @@(?:[ ]-?\d|[ \r]*$) | diff[ ]--git[ ] | (?:```|~~~)(?:diff|patch)\b | <{7}[ ]SEARCH
      | \*{3}[ ](?:Begin[ ]Patch|\w+[ ]File:) | (?:\+{3}|-{3})[ ][ab]/ | \*{15}\r?\n\*{3}[ ]\d
      | [\d,]++[acd][\d,]++\r?\n[<>] )""",
    re.MULTILINE | re.VERBOSE,
)


@click.command("check")
@click.argument("patch", required=False, type=click.Path(path_type=Path, allow_dash=True))
@click.option(
    "--ledger",
    "named",
    type=click.Path(path_type=Path),
    help="The rules, in YAML or Markdown. By default, the ledger in the current folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(patch: Path | None, named: Path | None, as_json: bool) -> None:
    """Find the violations in a patch, or on standard input.

    The patch may be a unified diff or an apply_patch envelope, alone or inside a model's answer.

    \b
    Examples:
      lapse check change.diff --ledger lapse.yaml
      git diff --cached | lapse check
    """
    ledger = load_ledger(named) if named else ledger_in(Path())
    if ledger.path is None:
        raise LapseError("there is no ledger in this folder; write lapse.yaml, or name one with --ledger")
    rules = [rule for rule in ledger.rules if rule.holds_at(datetime.now(UTC))]
    text = _read(patch)
    edits = edits_in_patch(text)
    if not edits and _SIGN_OF_A_PATCH.search(text):
        raise LapseError(
            "this looks like a patch but could not be read, so it was not judged; "
            "give a unified diff with --- and +++ lines that name each file, as `git diff` prints"
        )
    # The ledger spells out the code that it forbids, and would otherwise fail its own commit.
    own = os.path.relpath(ledger.path)
    matches = [m for m in Matcher(rules).matches(edits) if (m.key, m.path) != ("code", own)]
    files = list(dict.fromkeys(edit.paths[-1] for edit in edits))
    unchecked = [rule.id for rule in rules if not (rule.forbid.code or rule.forbid.paths)]
    if text.strip() and not edits:
        note("No patch was found in the input.")
    if as_json:
        violations = [{"rule": m.rule.id, "path": m.path, "evidence": m.evidence} for m in matches]
        print_json({"violations": violations, "files": files, "not_checked": unchecked})
    else:
        _print(matches, len(files), unchecked)
    finish(exit_status(matches))


def _read(patch: Path | None) -> str:
    if patch is None and sys.stdin.isatty():
        raise LapseError("name a patch or pipe one in, as in: git diff | lapse check")
    if patch is None or patch == Path("-"):
        name, text = "standard input", text_from(sys.stdin.buffer, "standard input")
    else:
        name, text = str(patch), read_text(patch)
    if "\0" in text[:1024]:
        raise LapseError("is binary, not a patch", name)
    return text


def _print(matches: list[RuleMatch], files: int, unchecked: list[str]) -> None:
    for match in matches:
        say(f"✗ {one_line(match.rule.id)} broken in {one_line(match.path or '')}", colour="red", bold=True)
        say(f"    rule   {one_line(match.rule.text)}")
        say(f"    patch  {one_line(match.evidence)}")
    say(f"{counted(len(matches), 'violation') if matches else 'No violations'} in {counted(files, 'file')}.")
    if unchecked:
        say(f"Not checked, as they forbid no code or paths: {', '.join(unchecked)}")
