"""`lapse changes`: the files that a session edited, its commits and its pushes."""

from posixpath import join

import click
from msgspec.structs import asdict

from lapse.cli.options import json_option, reading_options
from lapse.cli.output import DIFF_COLOURS, print_json, say, say_section
from lapse.diagnosis import changes_text as text
from lapse.diagnosis.changes import Call, Change, ChangedFile, Changes, changes_of
from lapse.diagnosis.commits import Commit, Push
from lapse.diagnosis.open_options import OpenOptions
from lapse.printable import one_line
from lapse.rules.patterns import Globs
from lapse.transcript.captions import entry_gist

_WIDEST_PATH = 70
_MOST_UNREAD = 5


@click.command("changes")
@reading_options
@click.argument("glob", required=False)
@click.option("--diff", "with_diffs", is_flag=True, help="Also show each file's diffs, in order.")
@json_option
def command(open_options: OpenOptions, glob: str | None, with_diffs: bool, as_json: bool) -> None:
    """List the files that a session edited, its commits and its pushes.

    Edits by subagents and by shell commands are included. GLOB picks files as a line of .gitignore does.

    \b
    Examples:
      lapse changes SESSION.jsonl
      lapse changes SESSION.jsonl 'src/**/*.py' --diff
    """
    transcript = open_options.start_loading().finish()
    threads = [transcript.thread(open_options.thread)] if open_options.thread else []
    changes = changes_of(transcript, threads)
    if glob:
        globs = Globs([glob])
        changes = changes.only(lambda path: globs.match([path.lstrip("/")], join(transcript.project, path)))
    if as_json:
        print_json(_as_json(changes, with_diffs))
        return
    say(
        f"No changed file matches {glob}." if glob and not changes.files else text.overview(changes),
        bold=True,
    )
    gaps = text.gaps_sentence(changes)
    if gaps:
        say(gaps)
    if with_diffs:
        for file in changes.files:
            _say_diffs(file)
    else:
        _say_files("Files", [file for file in changes.files if file.in_project])
        _say_files(text.OUTSIDE, [file for file in changes.files if not file.in_project])
    say_section(
        text.GIT,
        [f"{text.git_label(e):<6} {text.git_sentence(e)} · {text.place(call)}" for call, e in changes.git],
    )
    unread = [
        f"{text.place(call)}: {entry_gist(call.entry, transcript.project, 80)}"
        for call in changes.unread[:_MOST_UNREAD]
    ]
    if len(changes.unread) > _MOST_UNREAD:
        unread.append("… --json lists them all")
    say_section(text.UNREAD, unread)
    if changes.left_out:
        say(f"\n{text.left_out_sentence(changes)}")


def _say_files(title: str, files: list[ChangedFile]) -> None:
    width = min(_WIDEST_PATH, max((len(file.path) for file in files), default=0))
    rows = []
    for file in files:
        counts = text.line_counts(file.added, file.removed)
        rows.append(f"{one_line(file.path, 1000):<{width}}  {text.file_note(file):<11} {counts}".rstrip())
    say_section(title, rows)


def _say_diffs(file: ChangedFile) -> None:
    say(f"\n{one_line(file.path, 1000)}  {text.line_counts(file.added, file.removed)}".rstrip(), bold=True)
    for change in file.changes:
        say(one_line(f"@@ {text.place(change.call)}: {text.change_sentence(change)}", 1000), colour="cyan")
        for line in text.diff_of(change):
            say(line, colour=DIFF_COLOURS.get(line[0]))


def _as_json(changes: Changes, with_diffs: bool) -> dict[str, object]:
    return {
        "files": [
            {
                "path": file.path,
                "in_project": file.in_project,
                "added": file.added,
                "removed": file.removed,
                "edits": [_edit_json(change, with_diffs) for change in file.changes],
            }
            for file in changes.files
        ],
        "commits": [_place_json(call) | asdict(e) for call, e in changes.git if isinstance(e, Commit)],
        "pushes": [_place_json(call) | asdict(e) for call, e in changes.git if isinstance(e, Push)],
        "unread": [_place_json(call) for call in changes.unread],
        "left_out": changes.left_out,
        "unlogged_subagents": changes.unlogged_subagents,
    }


def _edit_json(change: Change, with_diff: bool) -> dict[str, object]:
    edit = _place_json(change.call) | {
        "kind": change.edit.kind,
        "path": change.edit.path,
        "moved_to": change.edit.moved_to or None,
        "outcome": change.outcome,
        "added": change.added,
        "removed": change.removed,
    }
    if with_diff:
        edit["diff"] = "\n".join(change.edit.diff_lines())
    return edit


def _place_json(call: Call) -> dict[str, object]:
    return {"thread": call.thread.id, "turn": call.turn.number, "line": call.entry.line}
