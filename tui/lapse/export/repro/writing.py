"""Runs a minimize, and writes its result as a repro."""

import shutil
from pathlib import Path

from msgspec import Struct

from lapse.export.repro import manifest as files
from lapse.export.repro.destination import check_repro_destination, drafted
from lapse.export.repro.manifest import Manifest, Measured
from lapse.export.repro.native import check_native_format, native_session
from lapse.export.repro.readme import readme, rerun_command
from lapse.export.repro.sharing import Sharing
from lapse.files import write_atomically
from lapse.redact import Redactor
from lapse.replay.minimize import Minimized, minimize
from lapse.replay.runner import Runner
from lapse.replay.runs import Conclusion
from lapse.replay.slices import Slice
from lapse.rules.ledger import ledger_yaml
from lapse.transcript.formats.project_files import AGENT_FILES


class Repro(Struct, frozen=True, eq=False):
    result: Minimized
    out: Path | None = None
    """None if there was nothing to write."""
    replaced: list[str] = []
    """A line for each value that was redacted."""
    command: str = ""
    """What runs it again."""
    resume: str = ""
    """What resumes its native session, from inside the folder."""

    @property
    def outcome(self) -> Conclusion:
        return self.result.outcome

    @property
    def slice(self) -> Slice | None:
        return self.result.slice

    @property
    def sentence(self) -> str:
        written = f"Wrote the repro to {self.out}." if self.out else "Nothing was written."
        return f"{self.result.sentence} {written}"


def minimize_to(
    runner: Runner, out: Path, *, overwrite: bool = False, redact: bool = True, native: str | None = None
) -> Repro:
    """Writes the best history so far even if the search is cut short, once the original has reproduced."""
    check_repro_destination(out, overwrite)
    if native:
        check_native_format(native)
    sharing = Sharing(runner.incident, Redactor() if redact else None)
    result = minimize(runner, sharing.for_a_run)
    if not (result.slice and result.control):
        return Repro(result)
    rule, needs_check = sharing.rule(), runner.limits.check is not None
    options = [sharing.text(word) for word in runner.agent.options]
    session = (
        native_session(native, sharing.entries(result.slice.entries), sharing.project) if native else None
    )
    with drafted(out, overwrite) as folder:
        mentioned = "\n".join([runner.incident.task, *(entry.text for entry in result.slice.entries)])
        manifest = _manifest(runner, result, sharing, _save_project(runner, sharing, mentioned, folder))
        command = rerun_command(manifest, ".", options, needs_check)
        texts = {
            files.HISTORY: sharing.messages(result.slice),
            files.CONTROL: sharing.messages(result.control),
            files.TASK: sharing.task,
            files.LEDGER: ledger_yaml([rule]),
            files.INCIDENT: sharing.transcript(result.slice),
            files.PATCH: sharing.text(result.patch),
            files.MANIFEST: manifest.text(),
            files.README: readme(manifest, rule, sharing.text(result.sentence), command, session),
        } | ({session.file: session.text} if session else {})
        for name, text in texts.items():
            write_atomically(folder / name, text)
    replaced = sharing.redactor.preview() if sharing.redactor else []
    command = rerun_command(manifest, str(out), options, needs_check)
    return Repro(result, out, replaced, command, session.command if session else "")


def _save_project(runner: Runner, sharing: Sharing, mentioned: str, folder: Path) -> tuple[str, ...]:
    project = folder / files.PROJECT
    project.mkdir()
    saved = runner.blueprint.save(project, sharing.redactor, mentioned)
    for settings in [path for path in project.rglob("*") if path.name.casefold() in AGENT_FILES]:
        if settings.is_dir():
            shutil.rmtree(settings)
        settings.unlink(missing_ok=True)
    return tuple(sharing.text(name) for name in saved if (project / name).exists())


def _manifest(runner: Runner, result: Minimized, sharing: Sharing, project: tuple[str, ...]) -> Manifest:
    return Manifest(
        rule=runner.incident.rule.id,
        agent=sharing.text(runner.agent.name),
        simulated=runner.agent.simulated,
        deterministic=runner.limits.deterministic,
        confirmed=result.confirmed,
        minimal=result.minimal,
        redacted=sharing.redactor is not None,
        history=Measured.of(result.rate),
        control=Measured.of(result.control_rate),
        source_turn=runner.incident.turn,
        source_turns_kept=result.turns,
        commit=runner.blueprint.commit,
        project_files=project,
    )
