"""Styles Markdown, code and diffs in the app's own colours. Each line in gives one line out.

A full renderer drops HTML, decodes entities and reflows paragraphs. A transcript is evidence, so here only
the marks of emphasis go: tags and links stay as written, and each line can be traced to its source.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, takewhile

from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from lapse.app.entry_lines import diff_style
from lapse.app.theme import Colours

# Lexers are regular expressions, and some take quadratic time on a minified line.
_LONGEST_LINE_TO_LEX = 400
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
        fence = start < len(lines) and _FENCE.fullmatch(lines[start])
        if fence:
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
        emphasis = match.lastgroup or ""  # The groups "bold" and "italic" are named after their styles.
        text.append(source[end : match.start()])
        if emphasis == "code":
            text.append(Text(match["code"], colours.accent))
        else:
            text.append(_inline(match[emphasis], colours, emphasis))
        end = match.end()
    return text.append(source[end:])


def _table(lines: list[str], width: int, colours: Colours) -> list[Text]:
    """Aligns a table's columns if they fit, and else leaves it as written."""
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


def code_lines(lines: list[str], language: str, colours: Colours) -> list[Text]:
    if language in ("diff", "patch"):
        return [Text(each, diff_style(each, colours)) for each in lines]
    texts = [Text(each) for each in lines]
    if language:
        code = "\n".join(each if len(each) <= _LONGEST_LINE_TO_LEX else "" for each in lines)
        lexed = Syntax("", language, theme=_theme(colours)).highlight(code).split(allow_blank=True)
        for text, styled in zip(texts, lexed, strict=False):
            if styled.plain == text.plain:  # Only the styles are taken, so no lexer can change what is shown.
                text.spans = styled.spans
    return texts


def action_lines(lines: list[str], path: str, colours: Colours) -> Iterator[Text]:
    """Highlights a call's command, then its edits. `path` is the edited file, if there is one."""
    if not path:
        command = lines
    elif lines[0].startswith("$ "):
        command = list(takewhile(lambda each: not each.startswith("@@ "), lines))
    else:
        command = []
    yield from code_lines(command, "bash", colours)
    for added, run in groupby(lines[len(command) :], lambda each: each.startswith("+")):
        if added:
            code = code_lines([each[1:] for each in run], _language_of(path), colours)
            yield from (Text.assemble(("+", f"bold {colours.good}"), each) for each in code)
        else:
            yield from (Text(each, diff_style(each, colours) or colours.muted) for each in run)


def argument_line(line: str, colours: Colours) -> Text:
    text = Text(line)
    text.highlight_regex(r"^[\w-]{1,40}:", colours.muted)
    return text


@lru_cache(maxsize=256)
def _language_of(path: str) -> str:
    return Syntax.guess_lexer(path)


@lru_cache(maxsize=2)
def _theme(colours: Colours) -> ANSISyntaxTheme:
    styles: dict[tuple[str, ...], str] = {
        ("Comment",): f"italic {colours.muted}",
        ("Keyword",): colours.special,
        ("Operator", "Word"): colours.special,
        ("Literal", "String"): colours.good,
        ("Literal", "Number"): colours.warning,
        **{("Name", sort): colours.accent for sort in ("Function", "Class", "Builtin", "Decorator", "Tag")},
    }
    return ANSISyntaxTheme({token: Style.parse(style) for token, style in styles.items()})
