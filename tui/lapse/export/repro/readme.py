"""A repro's README. Text from a transcript or a ledger appears only in code blocks, where it stays text."""

import shlex
from collections.abc import Sequence

from lapse.export.markdown import fenced
from lapse.export.repro import manifest as files
from lapse.export.repro.manifest import Manifest
from lapse.export.repro.native import NativeSession
from lapse.rules.rule import Rule

_CONTENTS = f"""\
| File | Holds |
|---|---|
| `{files.HISTORY}` | the history under which the agent broke the rule, one chat message a line |
| `{files.CONTROL}` | the history that it is compared with |
| `{files.TASK}` | what the agent is asked after either one |
| `{files.LEDGER}` | the rule, and what counts as breaking it |
| `{files.PROJECT}/` | the project files that these name, if any |
| `{files.PATCH}` | what the agent changed when it broke the rule, if anything |
| `{files.INCIDENT}` | the history, the task and the recorded answer; `lapse {files.INCIDENT}` opens it |
| `{files.MANIFEST}` | the measured rates |"""


def rerun_command(manifest: Manifest, folder: str, agent_options: Sequence[str], needs_check: bool) -> str:
    """A command or check of the author's is never passed on. The reader puts in their own."""
    words = ["lapse", "repro", folder, *(agent_options or ["--cmd", "YOUR-AGENT --history {history}"])]
    words += ["--check", "YOUR-TEST"] * needs_check + ["--deterministic"] * manifest.deterministic
    return shlex.join(words)


def readme(manifest: Manifest, rule: Rule, result: str, command: str, native: NativeSession | None) -> str:
    paragraphs = [
        "# A repro" if manifest.confirmed else "# An unconfirmed repro",
        "A coding agent broke this rule:",
        fenced(rule.text),
        "Lapse shrank the history that led to it:",
        fenced(result.replace(". ", ".\n")),
        "To run it again, in this folder:",
        fenced(command, "sh"),
        "It exits with 1 if the agent breaks the rule, 0 if it does not, and 3 if the runs do not tell.",
    ]
    if manifest.commit:
        paragraphs += ["For the whole project, pass `--repo` a checkout of:", fenced(manifest.commit)]
    if native:
        paragraphs += [
            f"Without Lapse, this resumes `{native.file}` in {native.agent}. It runs with your own settings, "
            "and edits the project files in place:",
            fenced(native.command, "sh"),
        ]
    paragraphs += [
        _CONTENTS,
        "Keys, passwords, email addresses and home paths were replaced wherever a pattern found them."
        if manifest.redacted
        else "**Nothing here was redacted.**",
    ]
    return "\n\n".join(paragraphs) + "\n"
