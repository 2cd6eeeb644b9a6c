"""`lapse check`: the violations in a patch."""

import re
import sys
from pathlib import Path

import click

from lapse.cli.output import Exit, finish, note, print_json, say
from lapse.errors import LapseError
from lapse.files import decode_text, read_text
from lapse.printable import one_line
from lapse.rules.ledger import ledger_in, load_ledger
from lapse.rules.matching import Breach, Matcher
from lapse.transcript.patches import edits_in_patch
from lapse.units import counted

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
    text = _read(patch)
    edits = edits_in_patch(text)
    if not edits and _SIGN_OF_A_PATCH.search(text):
        raise LapseError(
            "this looks like a patch but could not be read, so it was not judged; "
            "give a unified diff with --- and +++ lines that name each file, as `git diff` prints"
        )
    breaches = Matcher(ledger.rules).breaches(edits)
    files = list(dict.fromkeys(edit.paths[-1] for edit in edits))
    unchecked = [rule.id for rule in ledger.rules if not (rule.forbid.code or rule.forbid.paths)]
    if text.strip() and not edits:
        note("No patch was found in the input.")
    if as_json:
        violations = [{"rule": b.rule.id, "path": b.path, "evidence": b.evidence} for b in breaches]
        print_json({"violations": violations, "files": files, "not_checked": unchecked})
    else:
        _print(breaches, len(files), unchecked)
    finish(Exit.FOUND if breaches else Exit.NOTHING_FOUND)


def _read(patch: Path | None) -> str:
    if patch is None and sys.stdin.isatty():
        raise LapseError("name a patch or pipe one in, as in: git diff | lapse check")
    path = None if patch == Path("-") else patch
    text = read_text(path) if path else decode_text(sys.stdin.buffer.read())
    if "\0" in text[:1024]:
        raise LapseError("is binary, not a patch", path or "standard input")
    return text


def _print(breaches: list[Breach], files: int, unchecked: list[str]) -> None:
    for breach in breaches:
        say(f"✗ {one_line(breach.rule.id)} broken in {one_line(breach.path or '')}", colour="red", bold=True)
        say(f"    rule   {one_line(breach.rule.text)}")
        say(f"    patch  {one_line(breach.evidence)}")
    say(
        f"{counted(len(breaches), 'violation') if breaches else 'No violations'} in {counted(files, 'file')}."
    )
    if unchecked:
        say(f"Not checked, as they forbid no code or paths: {', '.join(unchecked)}")
