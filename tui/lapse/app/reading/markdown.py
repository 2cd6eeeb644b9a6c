"""Styles Markdown line for line.

A full renderer drops HTML, decodes entities and reflows paragraphs. A transcript is evidence, so here only
the marks of emphasis go: tags and links stay as written, and each line can be traced to its source.
"""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from rich.text import Text

from lapse.app.look import Colours
from lapse.app.reading.code import code_lines

_FENCE = re.compile(r" *(`{3,}|~{3,}) *([\w+#-]*)[^`]*")
_HEADING = re.compile(r"#{1,6} +")
_BULLET = re.compile(r"( *)[-*+] ")
_TABLE_RULE = re.compile(r"[-:| ]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(
    r"`(?P<code>[^`]{1,400})`"
    r"|(?<![\w*/])\*\*(?P<bold>[^\s*/].{0,400}?)(?<!\s)\*\*(?![\w*])"
    r"|(?<![\w*/])\*(?P<italic>\w[^*`]{0,400}?)(?<![\s/])\*(?![\w*])"
)


def markdown_lines(lines: list[str], width: int, colours: Colours) -> Iterator[Text]:
    start = 0
    while start < len(lines):
        prose = list(takewhile(lambda each: not _FENCE.fullmatch(each), lines[start:]))
        for is_table, run in groupby(prose, lambda each: each.startswith("|") and each.endswith("|")):
            sources = list(run)
            if is_table:
                yield from _table(sources, width, colours)
            else:
                yield from (_prose(source, colours) for source in sources)
        start += len(prose)
        if fence := start < len(lines) and _FENCE.fullmatch(lines[start]):
            block = _fenced(fence, lines[start + 1 :], colours)
            yield from block
            start += len(block)


def _fenced(fence: re.Match[str], following: list[str], colours: Colours) -> list[Text]:
    marks, language = fence.groups()
    code = list(takewhile(lambda each: not each.lstrip().startswith(marks), following))
    closing = following[len(code) : len(code) + 1]
    return [
        Text(fence[0], colours.faint),
        *code_lines(code, language.lower(), colours),
        *(Text(each, colours.faint) for each in closing),
    ]


def _prose(source: str, colours: Colours) -> Text:
    if heading := _HEADING.match(source):
        return _inline(source[heading.end() :], colours, f"bold {colours.special}")
    if bullet := _BULLET.match(source):
        return Text.assemble(bullet[1], ("• ", colours.muted), _inline(source[bullet.end() :], colours))
    if source.startswith("> "):
        return Text.assemble(("│ ", colours.faint), _inline(source[2:], colours, "italic"))
    return _inline(source, colours)


def _inline(source: str, colours: Colours, style: str = "") -> Text:
    text, end = Text(style=style), 0
    for match in _EMPHASIS.finditer(source):
        sort = match.lastgroup or ""
        text.append(source[end : match.start()])
        text.append(
            Text(match[sort], colours.accent) if sort == "code" else _inline(match[sort], colours, sort)
        )
        end = match.end()
    return text.append(source[end:])


def _table(lines: list[str], width: int, colours: Colours) -> list[Text]:
    """Its columns are aligned if they fit, and else it stays as written."""
    rows = {
        number: [_inline(cell.strip(), colours) for cell in _CELL_BORDER.split(each[1:-1])]
        for number, each in enumerate(lines)
        if not _TABLE_RULE.fullmatch(each)
    }
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows.values(), strict=False)]
    if len({len(cells) for cells in rows.values()}) != 1 or sum(widths) + 3 * (len(widths) - 1) > width:
        return [_inline(each, colours) for each in lines]
    for cells in rows.values():
        for cell, room in zip(cells, widths, strict=True):
            cell.align("left", room)
    bar = Text.assemble((" │ ", colours.faint))
    rule = Text("─┼─".join("─" * room for room in widths), colours.faint)
    return [bar.join(rows[number]) if number in rows else rule.copy() for number in range(len(lines))]
