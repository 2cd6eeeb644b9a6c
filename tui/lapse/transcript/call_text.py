"""Words a tool call's arguments for people. Each agent's dialect pairs its tools with these functions."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lapse.transcript import fields
from lapse.transcript.jsonl import Record, encode


class CallText(NamedTuple):
    gist: str
    """What the call does, in a line. If it is empty, the general form is used."""
    body: str = ""
    """The whole call. If it is empty, the arguments are spelt out by name."""


Describer = Callable[[Record], CallText]

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_HEADLINES = ("title", "subject", "summary", "question", "query", "url", "description", "name", "action")
_BOXES = {"completed": "[x]", "in_progress": "[>]", "cancelled": "[-]"}
_DEEPEST = 6


def template(*parts: str) -> Describer:
    """Makes a describer from parts such as `in {path}`. A part is left out if an argument of it is."""

    def describe(arguments: Record) -> CallText:
        said = {name: _inline(value) for name, value in arguments.items()}
        given = (part for part in parts if all(map(said.get, _PLACEHOLDER.findall(part))))
        return CallText(" ".join(_PLACEHOLDER.sub(lambda name: said[name[1]], part) for part in given))

    return describe


def describe_todos(arguments: Record) -> CallText:
    """Tells how far a to-do list has come, and shows it as a checklist."""
    items = fields.mappings(arguments.get("todos") or arguments.get("plan"))
    todos = [
        (fields.text(item.get("status")), fields.first_text(item, ("content", "step", "description")))
        for item in items
    ]
    if not todos:
        return CallText("")
    gist = f"{sum(status == 'completed' for status, _ in todos)} of {len(todos)} done"
    current = [text for status, text in todos if status == "in_progress"]
    if current:
        gist += f", now: {current[0]}"
    checklist = [f"{_BOXES.get(status, '[ ]')} {text}" for status, text in todos]
    return CallText(gist, "\n".join([fields.text(arguments.get("explanation")), *checklist]).strip())


def describe_questions(arguments: Record) -> CallText:
    """Shows each question to the user above its choices."""
    questions, lines = [], []
    for asked in fields.mappings(arguments.get("questions")) or [arguments]:
        questions.append(fields.text(asked.get("question")))
        choices = fields.texts(asked.get("choices"))
        for option in fields.mappings(asked.get("options")):
            words = (fields.text(option.get(key)) for key in ("label", "description"))
            choices.append(": ".join(filter(None, words)))
        lines += [questions[-1], *(f"  - {choice}" for choice in choices)]
    return CallText(" ".join(questions).strip(), "\n".join(lines))


def describe_plan(arguments: Record) -> CallText:
    """Shows a plan that is put to the user as it was written."""
    plan = fields.first_text(arguments, ("plan", "summary")).strip()
    return CallText(plan.partition("\n")[0].lstrip("#- "), plan)


def general_gist(arguments: Record) -> str:
    """Words any call in a line: the argument that reads most like a headline, and then the others."""
    said = {name: _inline(value) for name, value in arguments.items()}
    said = {name: text for name, text in said.items() if text}
    if len(said) == 1 and isinstance(arguments[next(iter(said))], str):
        return said.popitem()[1]
    headline = next((said.pop(name) for name in _HEADLINES if name in said), "")
    shortest_first = sorted(said.items(), key=lambda pair: len(pair[1]) > 60)
    return " · ".join(filter(None, [headline, *(f"{name}: {text}" for name, text in shortest_first)]))


def spelt_out(arguments: Record) -> str:
    """Spells arguments as `name: value`, since JSON would put a whole brief to a subagent on one line."""
    return "\n".join(_lines_of(arguments, 0))


def _lines_of(value: object, depth: int) -> Iterator[str]:
    if depth > _DEEPEST:
        yield "…"
    elif isinstance(value, dict):
        for name, inner in value.items():
            lines = list(_lines_of(inner, depth + 1))
            if lines and not isinstance(inner, dict | list):
                yield f"{name}: {lines.pop(0)}"
            else:
                yield f"{name}:"
            yield from (f"  {line}" for line in lines)
    elif isinstance(value, list):
        for item in value:
            for number, line in enumerate(_lines_of(item, depth + 1)):
                yield f"  {line}" if number else f"- {line}"
    else:
        yield from _inline(value).split("\n")


def _inline(value: object, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_inline(inner, depth + 1)}" for name, inner in value.items())
    if isinstance(value, list):
        return ", ".join(_inline(item, depth + 1) for item in value)
    if value is None:
        return ""
    return value if isinstance(value, str) else encode(value)
