"""A repro's README. Text from a transcript or a ledger appears only in code blocks, where it stays text."""

import shlex
from collections.abc import Sequence

from lapse.export.markdown import fenced
from lapse.export.redacting import redaction_notice
from lapse.export.repro import manifest as files
from lapse.export.repro.manifest import Manifest
from lapse.export.repro.native import NativeSession
from lapse.replay.runner import Runner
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


def judging_options(runner: Runner) -> list[str]:
    """Returns the options without which a rerun could not be judged."""
    if runner.limits.check is not None:
        return ["--check", "YOUR-TEST"]
    model = runner.incident.model
    if model is None:
        return []
    return ["--judge", model.name] if model.agent else ["--judge-cmd", "YOUR-MODEL"]


def rerun_command(
    manifest: Manifest, folder: str, agent_options: Sequence[str], judging: Sequence[str]
) -> str:
    """Returns the command that reruns a repro. The author's own command or check becomes a placeholder."""
    words = ["lapse", "repro", folder, *(agent_options or ["--cmd", "YOUR-AGENT --history {history}"])]
    words += judging
    if manifest.deterministic:
        words.append("--deterministic")
    return shlex.join(words)


def readme(manifest: Manifest, rule: Rule, result: str, command: str, native: NativeSession | None) -> str:
    what = "A coding agent broke this rule:"
    if manifest.stand_in:
        what = "This rule was drafted after the incident, to tell whether a coding agent repeats it:"
    paragraphs = [
        "# A repro" if manifest.confirmed else "# An unconfirmed repro",
        what,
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
    paragraphs += [_CONTENTS, redaction_notice(manifest.redacted)]
    return "\n\n".join(paragraphs) + "\n"
