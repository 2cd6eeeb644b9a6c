"""Picks the steering file for a pin, and warns of one that would hide other rules or go unseen."""

import os
import re
import shlex
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from lapse.registry import all_agents, excusing
from lapse.transcript.steering import Project, Steering, project_of, real_path, steering_of, steerings

_SOME_PIN = b"\nA pin.\n"


def file_for_pins(format_name: str, folder: Path) -> str:
    """The name of the file in this project that the agent loads, and whose making hides no other."""
    steering = steering_of(format_name)
    if steering is None:
        return "AGENTS.md"
    before = Project(folder)
    names = steering.candidates(before)
    for name in names:
        file = real_path(folder / name)
        after = Project(folder, {file: before.read([folder], [name]).get(file, b"") + _SOME_PIN})
        loaded = steering.load(after)
        if file in loaded and loaded.keys() >= steering.load(before).keys():
            return name
    return names[0]


@lru_cache(maxsize=16)  # A report asks once for each violation.
def file_for_transcript(format_name: str, project: str) -> str:
    """`file_for_pins` for a transcript's project, which may not be on this machine."""
    if Path(project).is_absolute() and os.path.isdir(project):  # noqa: PTH112 (Path can raise)
        return file_for_pins(format_name, Path(project))
    return file_for_pins(format_name, Path(os.devnull))


def pin_command(rule_id: str, file: str) -> str:
    """The command that pins a rule, safe to paste into a shell whatever the id holds."""
    if rule_id.startswith("-"):
        return f"lapse rules pin --to {_quoted(file)} -- {_quoted(rule_id)}"
    return f"lapse rules pin {_quoted(rule_id)} --to {_quoted(file)}"


def placement_warnings(
    file: Path, text: str, holds_rule: Callable[[str], bool], agent_name: str | None
) -> list[str]:
    """What goes wrong if the file gets this text.

    Hidden rules are reported for every agent, and an unseen pin only for the named one if there is one.
    """
    data = text.encode("utf-8", "replace")
    known = steerings(all_agents())
    is_named = any(agent.name == agent_name for agent in known)
    after = Project(project_of(file), {file: data})
    titles_by_problem: dict[str, list[str]] = {}
    is_loaded = False
    for agent, steering in known.items():
        with excusing(agent):
            is_loaded |= real_path(file) in steering.load(after)
            problems = _hidden_files(steering, file, after)
            if agent.name == agent_name or (not is_named and _is_candidate(steering, file, after)):
                problems += _unseen_pin(steering, file, data, after, holds_rule)
            if not problems:
                continue
            better = project_of(file) / file_for_pins(agent.name, project_of(file))
            if real_path(better) != real_path(file):
                problems.append(f"Pin it in {better} instead.")
            titles_by_problem.setdefault(" ".join(problems), []).append(agent.title)
    if not (is_loaded or titles_by_problem):
        return [f"No agent that Lapse knows loads {file} by itself."]
    return [f"{' and '.join(titles)} {problem}" for problem, titles in titles_by_problem.items()]


def _is_candidate(steering: Steering, file: Path, project: Project) -> bool:
    return any(real_path(project.folder / name) == real_path(file) for name in steering.candidates(project))


def _hidden_files(steering: Steering, file: Path, after: Project) -> list[str]:
    """Says which files the agent would no longer load, if there are any."""
    old, new = steering.load(Project(after.folder)), steering.load(after)
    hidden = [each for each in old if old[each].strip() and each not in new]
    if not hidden:
        return []
    names = " and ".join(os.path.relpath(each, after.folder) for each in hidden)
    return [f"will stop loading {names} once {file} is written, and lose the rules there."]


def _unseen_pin(
    steering: Steering, file: Path, data: bytes, after: Project, holds_rule: Callable[[str], bool]
) -> list[str]:
    """Says why the agent would not get all of the file, if it would not."""
    sent = steering.load(after).get(real_path(file))
    if sent is None:
        return [f"will not load {file} in this project, and so will not see the pin."]
    if sent != data:
        return [_cut_short(file, sent, data, holds_rule), _how_to_fit(steering)]
    return []


def _cut_short(file: Path, sent: bytes, whole: bytes, holds_rule: Callable[[str], bool]) -> str:
    lost = "the text at its end" if holds_rule(sent.decode("utf-8", "ignore")) else "the pin"
    return (
        f"will read only the first {len(sent):,} of the {len(whole):,} bytes of {file}, and not see {lost}."
    )


def _how_to_fit(steering: Steering) -> str:
    if steering.size_setting:
        return f"Shorten the steering files, or raise {steering.size_setting}."
    return "Shorten the steering files."


def _quoted(word: str) -> str:
    """One word for a shell. A sentence would lose a backtick or odd spacing, so those are escaped."""
    if word.isprintable() and "`" not in word and "  " not in word:
        return shlex.quote(word)
    data = word.encode("utf-8", "replace")
    spelled = re.sub(rb"[^\w.-]", lambda found: b"\\x%02x" % found[0][0], data)
    return f"$'{spelled.decode()}'"
