"""Highlights code and diffs in the app's own colours. Each line in gives one line out."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, takewhile

from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from lapse.app.entry_lines import diff_style
from lapse.app.look import Colours

# Lexers are regular expressions, and some take quadratic time on a minified line.
_LONGEST_LINE_TO_LEX = 400


def code_lines(lines: list[str], language: str, colours: Colours) -> list[Text]:
    if language in ("diff", "patch"):
        return [Text(each, diff_style(each, colours)) for each in lines]
    texts = [Text(each) for each in lines]
    if language:
        code = "\n".join(each if len(each) <= _LONGEST_LINE_TO_LEX else "" for each in lines)
        lexed = Syntax("", language, theme=_theme(colours)).highlight(code).split(allow_blank=True)
        for text, styled in zip(texts, lexed, strict=False):
            # Only the styles are taken, so no lexer can change what is shown.
            text.spans = styled.spans if styled.plain == text.plain else []
    return texts


def action_lines(lines: list[str], path: str, colours: Colours) -> Iterator[Text]:
    """A call's command, then its edits. `path` is the edited file, if there is one."""
    command = lines
    if path:
        command = list(takewhile(lambda each: each[:3] != "@@ ", lines)) if lines[0][:2] == "$ " else []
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
