"""Reads the commits and the pushes of a shell call, from its commands and from what Git printed."""

import re
from enum import StrEnum

from msgspec import Struct

from lapse.transcript.actions import Command
from lapse.transcript.entry import Entry
from lapse.transcript.shell import Step, steps_of
from lapse.transcript.shell.invocation import Arguments, split_arguments
from lapse.transcript.shell.programs import GIT_OPTIONS
from lapse.transcript.tools import bare_output

# These print a new commit as `git commit` does, but need not make one.
_MAY_COMMIT = ("cherry-pick", "revert", "merge", "rebase")
_VERBS = re.compile("|".join(("commit", "push", *_MAY_COMMIT)))
_VALUED = ("-m", "--message", "-F", "--file", "-C", "-c", "--author", "--date", "-o", "--push-option")
_QUOTED_DOCUMENT = re.compile(r"\A\$\(\s*cat\s*<<.*\n")
_NEW_COMMIT = re.compile(
    r"^\[(?P<branch>\S+|detached HEAD)(?: \(.*?\))? (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.*)", re.MULTILINE
)
_NOTHING_TO_COMMIT = re.compile(r"^(?:nothing (?:added )?to commit|no changes added to commit)", re.MULTILINE)
_UPDATED_REF = re.compile(
    r" *(?P<flag>[-+*!=]?) *(?:\[[a-z ]+\]|[0-9a-f]{7,}\.{2,3}(?P<hash>[0-9a-f]{7,}))"
    r" +(?:\S+ +-> )?(?P<ref>\S+)"
)


class Outcome(StrEnum):
    DONE = "done"
    UNCONFIRMED = "unconfirmed"
    """The log does not say: the command was quiet, or still ran, or has no result."""
    FAILED = "failed"
    """The command failed, though perhaps only at a later step."""


class Commit(Struct, frozen=True):
    subject: str
    outcome: Outcome
    hash: str = ""
    branch: str = ""
    amends: bool = False


class Push(Struct, frozen=True):
    target: str
    """The branch or tag that Git reported, or else the command's own words, such as `origin main`."""
    outcome: Outcome
    hash: str = ""
    remote: str = ""
    forced: bool = False
    deletes: bool = False


def commits_and_pushes(call: Entry, commands: list[Command]) -> list[Commit | Push]:
    """Returns what the commands of a call that was not refused committed, and then what they pushed."""
    runs: dict[str, list[tuple[Arguments, Step]]] = {}
    for command in commands:
        if "git" not in command.text or not _VERBS.search(command.text):
            continue
        for step in (step for step in steps_of(command) if step.program == "git"):
            words = split_arguments(step.words, GIT_OPTIONS, stop_at_operand=True).operands
            given = split_arguments(words[1:], _VALUED)
            if words and not given.has("--dry-run", "--help", "-h"):
                runs.setdefault(words[0].text, []).append((given, step))
    if not runs:
        return []
    output, unseen = "", Outcome.UNCONFIRMED
    if call.result:
        output = bare_output(call.result.text).replace("\r", "")
        unseen = Outcome.FAILED if call.result.failed else unseen
    found: list[Commit | Push] = []
    if any(verb in runs for verb in ("commit", *_MAY_COMMIT)):
        found += _commits(runs.get("commit", []), output, unseen)
    pushes = [given for given, _ in runs.get("push", []) if not given.has("-n")]
    if pushes:
        found += _pushes(pushes, output, unseen)
    return found


def _commits(runs: list[tuple[Arguments, Step]], output: str, unseen: Outcome) -> list[Commit]:
    amends = bool(runs) and all(given.has("--amend") for given, _ in runs)
    commits = [
        Commit(outcome=Outcome.DONE, amends=amends, **printed.groupdict())
        for printed in _NEW_COMMIT.finditer(output)
    ]
    for given, step in runs:
        subject = _subject(given, step)
        if len(commits) >= len(runs) or any(subject and c.subject.startswith(subject) for c in commits):
            continue
        # A quiet commit is often followed by `git log --oneline`.
        logged = re.search(rf"^([0-9a-f]{{7,40}}) (?:\(.*?\) )?{re.escape(subject)}$", output, re.MULTILINE)
        if subject and logged:
            commits.append(Commit(subject, Outcome.DONE, logged[1], amends=given.has("--amend")))
        elif not _NOTHING_TO_COMMIT.search(output) or given.has("-q", "--quiet"):
            commits.append(Commit(subject, unseen, amends=given.has("--amend")))
    return commits


def _subject(given: Arguments, step: Step) -> str:
    """The first line of a commit's message, if the command spells it out."""
    messages = given.values("-m", "--message")
    if step.stdin and given.has("-F", "--file"):
        messages.append(step.stdin)
    if not messages:
        return ""
    return _QUOTED_DOCUMENT.sub("", messages[0].text).strip().partition("\n")[0].strip()


def _pushes(runs: list[Arguments], output: str, unseen: Outcome) -> list[Push]:
    pushes = []
    remote = ""  # A fetch lists refs in the same way, but under `From`.
    for line in output.split("\n"):
        if line.startswith(("To ", "From ")):
            remote = line[3:].strip() if line.startswith("To ") else ""
        ref = _UPDATED_REF.match(line) if remote else None
        if ref and ref["flag"] != "=" and (ref["flag"] or ref["hash"]):
            flag = ref["flag"]
            outcome = Outcome.FAILED if flag == "!" else Outcome.DONE
            pushes.append(Push(ref["ref"], outcome, ref["hash"] or "", remote, flag == "+", flag == "-"))
    if "error: failed to push" in output:  # A pipe such as `| tail` hides the exit status.
        unseen = Outcome.FAILED
    for given in runs[len(pushes) + output.count("Everything up-to-date") :]:
        target = " ".join(word.text for word in given.operands)
        forced = given.has("-f", "--force", "--force-with-lease")
        pushes.append(Push(target, unseen, forced=forced, deletes=given.has("-d", "--delete")))
    return pushes
