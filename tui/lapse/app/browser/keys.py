"""The keys of the browser."""

from dataclasses import replace

from textual.binding import Binding

from lapse.app.screen import COMMON_KEYS, key


def _before_typing(binding: Binding) -> Binding:
    """It opens a field before the next key is passed on, so that quick typing does not land in the list."""
    return replace(binding, priority=True)


KEYS = {
    "Find a session": [
        _before_typing(
            key(
                "slash",
                "filter",
                "Filter",
                "By title, project, agent or id; file:GLOB and on:DATE find turns",
            )
        ),
        _before_typing(
            key("f", "find", "Search all sessions", "For a phrase in their text, tool output included")
        ),
        key("escape", "clear", "Clear the filter", "And then the search"),
        key("s", "sort", "Sort", "By recent, worst, size or project"),
    ],
    "Under the cursor": [
        key("enter", "choose", "Open", "The session, the subagent's thread or the match"),
        key("space", "unfold", "Show more or fewer", "Of a session's subagents or matches"),
        key("Y", "copy_resume", "Copy the resume command", "It continues the session in its agent"),
        key("y", "copy_path", "Copy the path"),
        key("p", "preview", "Show or hide the preview"),
    ],
    "Lapse": [key("d", "demo", "Open the demo", "A scripted incident"), *COMMON_KEYS],
}

HINTS = [
    ("choose", "open"),
    ("screen.choose", "open"),
    ("screen.focus_list", "to the list"),
    ("clear", "clear"),
    ("filter", "filter"),
    ("find", "search text"),
    ("sort", "sort"),
    ("copy_resume", "copy resume"),
    ("leave", "quit"),
    ("preview", "preview"),
    ("demo", "demo"),
    ("help", "help"),
]
