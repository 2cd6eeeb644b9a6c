"""Runs a minimize, and writes its result as a repro, whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from lapse.errors import LapseError
from lapse.export.redacting import redactor_for
from lapse.export.repro import manifest as files
from lapse.export.repro.content import ReproContent
from lapse.export.repro.manifest import MANIFEST, Manifest, Measured
from lapse.export.repro.native import agent_with_writer, native_session
from lapse.export.repro.readme import judging_options, readme, rerun_command
from lapse.files import same_file, write_atomically
from lapse.redact import Redactor
from lapse.replay.minimize import Minimized, minimize
from lapse.replay.runner import Runner
from lapse.replay.runs import Conclusion
from lapse.rules.ledger import ledger_yaml
from lapse.transcript.model import Transcript
from lapse.transcript.storage import agent_files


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
    def sentence(self) -> str:
        written = f"Wrote the repro to {self.out}." if self.out else "Nothing was written."
        return f"{self.result.sentence} {written}"


def minimize_to(
    runner: Runner, out: Path, *, overwrite: bool = False, redact: bool = True, native: str | None = None
) -> Repro:
    """Minimizes and writes the repro. If the search is cut short, it writes the best history so far."""
    check_repro_destination(out, overwrite)
    _check_holds_no_transcript(out, runner.incident.diagnosis.transcript)
    if native:
        agent_with_writer(native)  # Raises before any run is paid for.
    result = minimize(runner, ReproContent(runner.incident, _redactor(runner) if redact else None).for_a_run)
    if not (result.slice and result.control):
        return Repro(result)
    # The runs can have brought up values that the session does not mark as private.
    redactor = _redactor(runner, result.patch, result.sentence) if redact else None
    content = ReproContent(runner.incident, redactor)
    rule, judging = content.incident_rule(), judging_options(runner)
    sentence = content.text(result.sentence)
    if runner.model_oracle:
        sentence += f" {runner.model_oracle.note}"
    options = [content.text(word) for word in runner.agent.options]
    session = None
    if native:
        session = native_session(native, content.entries(result.slice.entries), content.project)
    with _draft_folder(out, overwrite) as folder:
        mentioned = "\n".join([runner.incident.task, *(entry.text for entry in result.slice.entries)])
        manifest = _manifest(runner, result, content, _save_project(runner, content, mentioned, folder))
        command = rerun_command(manifest, ".", options, judging)
        texts = {
            files.HISTORY: content.messages(result.slice),
            files.CONTROL: content.messages(result.control),
            files.TASK: content.task,
            files.LEDGER: ledger_yaml([rule]),
            files.INCIDENT: content.transcript(result.slice),
            files.PATCH: content.text(result.patch),
            files.MANIFEST: manifest.text(),
            files.README: readme(manifest, rule, sentence, command, session),
        }
        if session:
            texts[session.file] = session.text
        for name, text in texts.items():
            write_atomically(folder / name, text)
    command = rerun_command(manifest, str(out), options, judging)
    return Repro(result, out, content.replaced, command, session.command if session else "")


def _redactor(runner: Runner, *texts: str) -> Redactor:
    """Makes a redactor that also knows the project's files, the agent's command and `texts`."""
    incident = runner.incident
    redactor = redactor_for(incident.diagnosis)
    history = incident.thread.context_at(incident.turn)
    mentioned = "\n".join([incident.task, *(entry.text for entry in history)])
    project_files = runner.blueprint.files_named_in(mentioned, redactor)
    redactor.learn([incident.task, *project_files.values(), runner.agent.name, *runner.agent.options, *texts])
    return redactor


def _save_project(runner: Runner, content: ReproContent, mentioned: str, folder: Path) -> tuple[str, ...]:
    """Saves the project files that the history names, without agents' settings, which can run commands."""
    project = folder / files.PROJECT
    project.mkdir()
    saved = runner.blueprint.save(project, content.redactor, mentioned)
    for settings in [path for path in project.rglob("*") if path.name.casefold() in agent_files()]:
        if settings.is_dir():
            shutil.rmtree(settings)
        settings.unlink(missing_ok=True)
    return tuple(content.text(name) for name in saved if (project / name).exists())


def _manifest(runner: Runner, result: Minimized, content: ReproContent, project: tuple[str, ...]) -> Manifest:
    return Manifest(
        rule=content.text(runner.incident.rule.id),
        agent=content.text(runner.agent.name),
        simulated=runner.agent.simulated,
        deterministic=runner.limits.deterministic,
        confirmed=result.confirmed,
        minimal=result.minimal,
        redacted=content.redactor is not None,
        history=Measured.of(result.rate),
        control=Measured.of(result.control_rate),
        source_turn=runner.incident.turn,
        source_turns_kept=result.turns,
        commit=runner.blueprint.commit,
        project_files=project,
        stand_in=bool(runner.incident.stand_in),
    )


def check_repro_destination(out: Path, overwrite: bool) -> None:
    """Raises if a repro there would be refused, which is worth knowing before paying for runs."""
    try:
        if os.path.lexists(out) and not out.is_dir():
            raise LapseError("is not a folder; name the folder to write", out)
        if out.is_dir() and any(out.iterdir()):
            if not (out / MANIFEST).is_file():
                raise LapseError("holds other files, and only a repro is replaced; name another folder", out)
            if not overwrite:
                raise LapseError("already holds a repro; name another folder, or pass --force", out)
        above = next(folder for folder in _real(out).parents if folder.exists())
        if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
            raise LapseError(f"cannot be written, as {above} is no folder that you may write in", out)
    except OSError as error:
        raise LapseError.from_os_error(error, out) from error


def _check_holds_no_transcript(out: Path, transcript: Transcript) -> None:
    """Raises if replacing the folder would delete the transcript, as when a repro is minimized again."""
    if any(same_file(held, file) for file in transcript.files for held in out.rglob("*")):
        raise LapseError("holds the transcript itself, which Lapse never replaces; name another folder", out)


@contextmanager
def _draft_folder(out: Path, overwrite: bool) -> Iterator[Path]:
    """Yields an empty folder that takes the place of `out` if the block ends well."""
    target = _real(out)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".lapse-repro-", dir=target.parent) as scratch:
            draft, former = Path(scratch, "draft"), Path(scratch, "former")
            draft.mkdir()
            yield draft
            check_repro_destination(out, overwrite)
            try:
                if target.exists():
                    target.rename(former)
                draft.rename(target)
            finally:
                if former.exists() and not target.exists():  # The swap broke off, so the old repro goes back.
                    former.rename(target)
    except OSError as error:
        raise LapseError.from_os_error(error, out) from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
