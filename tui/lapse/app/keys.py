"""Every key of the main screens. The help, the palette, the footer and all hints are made from these."""

from dataclasses import replace

from textual.binding import Binding
from textual.keys import format_key

from lapse.errors import LapseError
from lapse.settings import settings, settings_path

_SPELT_OUT = {"escape": "Esc", "enter": "Enter"}


class Key(Binding):
    @property
    def first(self) -> Binding:
        """The binding with only the first of its keys."""
        return self.with_key(self.key.split(",")[0].strip())

    @property
    def label(self) -> str:
        """The key as a sentence names it."""
        modifiers, name = self.first.parse_key()
        return "+".join([*modifiers, _SPELT_OUT.get(name) or format_key(name)])


def _key(default: str, action: str, title: str, detail: str = "", *, priority: bool = False) -> Key:
    """A key that opens a field has priority, or else what is typed quickly after it would act as keys."""
    # Users' settings name an action by its title, so a new title would break them.
    name = title.lower().replace(" ", "-")
    return Key(settings().keys.get(name, default), action, title, tooltip=detail, id=name, priority=priority)


# A key has a constant if two screens share it, or if a hint names it.
HELP = _key("question_mark", "help", "Help", "Every key, and what the signs mean")
QUIT = _key("q", "leave", "Quit", "Or go back to the screen before")
_COMMON = [_key("T", "switch_theme", "Light or dark"), HELP, QUIT]

_STEPS = [_key("left,h", "step(-1)", "Previous turn"), _key("right,l", "step(1)", "Next turn")]
_NEXT_FLAG = _key(
    "right_square_bracket", "flag(1)", "Next flag", "A compaction, lost rule, violation, finding or loop"
)
_PREVIOUS_FLAG = _key("left_square_bracket", "flag(-1)", "Previous flag")
_WHERE_LOST = _key(
    "w", "where_lost", "Go to where the rule went", "The turn at which the incident's rule changed"
)
_GO_TO = _key("colon", "go_to", "Go to", "A turn, a time or a line", priority=True)
_FIND = _key(
    "slash", "find", "Search", "Mark a phrase on the chart, and when it was in the context", priority=True
)
_HITS = [_key("n", "hit(1)", "Next hit"), _key("N", "hit(-1)", "Previous hit")]
_THREADS = _key("t", "threads", "Choose a thread", "The main conversation, or a subagent's")
PARENT_THREAD = _key("u,backspace", "parent_thread", "Leave the subagent", "Back to the call that started it")
WHAT_IF = _key("c", "what_if", "What if output were capped", "Draw the curve that would have resulted")

PANES = {
    name: _key(digit, f"show('{name}')", f"{name.capitalize()} pane", detail)
    for digit, name, detail in (
        ("1", "turn", "What came to the model, and what it did"),
        ("2", "context", "Each entry that the model received"),
        ("3", "compaction", "What it kept, lost and added"),
        ("4", "rules", "The story of each rule"),
        ("5", "findings", "Damage and loops"),
        ("6", "window", "What filled the context; again, for the whole thread"),
        ("7", "replay", "The runs of a search, and its result"),
        ("8", "why", "The story of the action that was last asked about"),
        ("9", "changes", "The files that it edited, with their diffs; its commits and pushes"),
    )
}
FULL_SCREEN = _key("z", "full_screen", "Full screen", "Give the pane all the room, or give it back")

CORRECTIONS = _key("C", "corrections", "List the corrections", "Messages that may object to what it did")
WHY = _key("W", "why", "Ask why", "What led to the correction, call or reply at the cursor")
QUESTION = _key("Q", "question", "Ask in words", "Find the action from a few words about it", priority=True)
_NOTE = _key("M", "note", "Add a note", "On the incident, for the report", priority=True)

_READ = _key("v", "read", "Read the conversation", "As one document, from this turn")
_COPY = _key("y", "send('clipboard')", "Copy the text")
_PAGER = _key("o", "send('PAGER')", "Open in pager", "The one that $PAGER names")
_EDITOR = _key("O", "send('EDITOR')", "Open in editor", "A scratch copy, in $EDITOR")
_RAW_RECORD = _key("J", "raw_record", "Show the raw record", "As the agent logged it")
TEXT_HINTS = {_COPY: "copy", _PAGER: "pager", _EDITOR: "editor", _RAW_RECORD: "raw"}

ADD_RULE = _key("a", "add_rule", "Add or edit a rule", "From the suggestion, rule or sentence at the cursor")
MARK_INCIDENT = _key(
    "x", "mark_incident", "Mark as the incident", "And draft a rule against this line or call"
)
CORRECT_TRACE = _key("s", "correct_trace", "Correct a trace", "Choose the sentence that stated a rule")
TRY_RULE = _key("P", "try_rule", "Try a rule on the past", "What it would have denied in this project")
GUARD = _key("I", "guard", "Install the guard", "Keep the rules inside the agent, or see how it does")
PIN = _key("p", "pin", "Pin a rule", "Write it into a steering file")
LIFT = _key("L", "lift", "Lift a rule", "End it at a time")
SUGGESTIONS = _key("S", "suggestions", "Suggested rules", "Follow the likeliest, then all, then none")
ASK_MODEL = _key("A", "ask_model", "Ask your agent", "As a plain model. It first says what would be sent")

REPLAY = _key("r", "replay", "Replay", "Run the task under several histories, and compare")
BISECT = _key("b", "bisect", "Bisect", "Find the turn at which the agent starts to break the rule")
MINIMIZE = _key("m", "minimize", "Minimize", "Shrink the history, and write a repro")
STOP = _key("escape", "stop", "Stop the search", "Or leave the full screen")
EXPORT = _key("e", "export", "Export", "Write a small transcript, with its ledger")
REPORT = _key("R", "report", "Write the incident report")

# Each screen's keys are grouped by their heading in the help. Its hints are in the order of the footer.
INVESTIGATION = {
    "Why did it do that?": [CORRECTIONS, WHY, QUESTION, _NOTE],
    "Move": [
        *_STEPS,
        _NEXT_FLAG,
        _PREVIOUS_FLAG,
        _key("i", "incident", "Go to the incident", "The turn that the answer line names"),
        _WHERE_LOST,
        _GO_TO,
        _FIND,
        *_HITS,
        _THREADS,
        PARENT_THREAD,
    ],
    "Chart": [
        _key("plus,equals_sign", "zoom(2)", "Zoom in"),
        _key("minus", "zoom(0.5)", "Zoom out"),
        _key("less_than_sign", "pan(-1)", "Pan left"),
        _key("greater_than_sign", "pan(1)", "Pan right"),
        WHAT_IF,
        _key("H", "hide_chart", "Hide the chart", "Or show it again"),
    ],
    "Panes": [*PANES.values(), FULL_SCREEN],
    "Read": [
        _READ,
        *TEXT_HINTS,
        _key("d", "compare", "Compare contexts", "This turn's with any other's"),
        _key("E", "provider_error", "Trace an error", "From a provider's message to the line behind it"),
        _key("Y", "copy_resume", "Copy the resume command"),
    ],
    "Rules": [ADD_RULE, MARK_INCIDENT, CORRECT_TRACE, TRY_RULE, GUARD, PIN, LIFT, SUGGESTIONS, ASK_MODEL],
    "Prove it": [REPLAY, BISECT, MINIMIZE, STOP],
    "Take away": [EXPORT, REPORT, _key("F", "repair", "Write a repaired copy")],
    "Lapse": _COMMON,
}
INVESTIGATION_HINTS = {
    CORRECTIONS: "corrections", WHY: "why", _NEXT_FLAG: "next flag", _READ: "read", _FIND: "search",
    REPLAY: "replay", REPORT: "report", _WHERE_LOST: "where lost", BISECT: "bisect", EXPORT: "export",
    MINIMIZE: "minimize", ADD_RULE: "add rule", MARK_INCIDENT: "mark incident", QUIT: "quit", HELP: "help",
}  # fmt: skip
WHY_HINTS = {
    REPLAY: "replay", MARK_INCIDENT: "make a rule", TRY_RULE: "try it", GUARD: "guard", REPORT: "report",
    FULL_SCREEN: "chart", _NOTE: "note", _FIND: "search", CORRECTIONS: "corrections", _READ: "read",
    QUESTION: "ask", QUIT: "quit", HELP: "help",
}  # fmt: skip

_NEXT_PROMPT = _key("right_curly_bracket", "prompt(1)", "Next prompt")
_BACK = _key("escape,v", "leave", "Back to the investigation", "Its cursor moves to this turn")
_FOLD = _key("space", "fold", "Fold or unfold", "The entry under the cursor; so does Enter")
_FOLD_ALL = _key("z", "fold_all", "Fold or unfold all")
_DIM = _key("d", "dim", "Dim what was lost", "All that the model could no longer see at this turn")
READER = {
    "Move": [
        *_STEPS,
        _NEXT_PROMPT,
        _key("left_curly_bracket", "prompt(-1)", "Previous prompt"),
        _NEXT_FLAG,
        _PREVIOUS_FLAG,
        _GO_TO,
        replace(_FIND, tooltip="Tool output and thinking included"),
        *_HITS,
        _THREADS,
        _BACK,
    ],
    "Why did it do that?": [WHY],
    "Read": [_FOLD, _FOLD_ALL, _DIM, *TEXT_HINTS],
    "Rules": [replace(ADD_RULE, tooltip="From the line under the cursor"), MARK_INCIDENT],
    "Lapse": _COMMON,
}
READER_HINTS = {
    _BACK: "back", WHY: "why", _FOLD: "fold", _DIM: "dim lost", _FIND: "search", _NEXT_PROMPT: "prompt",
    _COPY: "copy", _FOLD_ALL: "fold all", _NEXT_FLAG: "next flag", _GO_TO: "go to", _PAGER: "pager",
    _RAW_RECORD: "raw", ADD_RULE: "add rule", HELP: "help",
}  # fmt: skip

_FILTER = _key(
    "slash", "filter", "Filter", "By title, project, branch, agent or id; file:GLOB and on:DATE find turns",
    priority=True,
)  # fmt: skip
_FIND_IN_ALL = _key(
    "f",
    "find",
    "Search all sessions",
    "For words in any order, or a phrase in quotes; by:user narrows it",
    priority=True,
)
_CLEAR = _key("escape", "clear", "Clear the filter", "And then the search")
_SORT = _key("s", "sort", "Sort", "By recent, worst, cost, size or project")
_OPEN = _key("enter", "choose", "Open", "The session, the subagent's thread or the match")
_COPY_RESUME = _key("Y", "copy_resume", "Copy the resume command", "It continues the session in its agent")
_PREVIEW = _key("p", "preview", "Show or hide the preview")
DEMO = _key("d", "demo", "Open the demo", "A scripted incident")
# These cannot be rebound, since other keys are text while the filter has the focus.
FILTER_OPEN, FILTER_LEAVE = Key("enter", "screen.choose"), Key("tab", "screen.focus_list")
TOTALS = _key("dollar_sign", "totals", "Total the cost", "Of the listed sessions, by day, project or model")
BROWSER = {
    "Find a session": [_FILTER, _FIND_IN_ALL, _CLEAR, _SORT, CORRECTIONS, TOTALS],
    "Under the cursor": [
        _OPEN,
        _key("space", "unfold", "Show more or fewer", "Of a session's subagents or matches"),
        _COPY_RESUME,
        _key("y", "copy_path", "Copy the path"),
        _PREVIEW,
    ],
    "Lapse": [DEMO, *_COMMON],
}
BROWSER_HINTS = {
    _OPEN: "open", FILTER_OPEN: "open", FILTER_LEAVE: "to the list", _CLEAR: "clear", _FILTER: "filter",
    _FIND_IN_ALL: "search text", CORRECTIONS: "corrections", TOTALS: "cost",
    _SORT: "sort", _COPY_RESUME: "copy resume",
    QUIT: "quit", _PREVIEW: "preview", DEMO: "demo", HELP: "help",
}  # fmt: skip


def flattened(groups: dict[str, list[Key]]) -> list[Key]:
    """A key that the user chose comes first, and so wins over a default that is the same."""
    every = [key for group in groups.values() for key in group]
    return sorted(every, key=lambda key: key.id not in settings().keys)


def check_settings() -> None:
    """Raises if the settings rebind an action that no screen has."""
    known = {key.id for screen in (INVESTIGATION, READER, BROWSER) for key in flattened(screen)}
    for name in settings().keys:
        if name not in known:
            raise LapseError(f"no action is named {name!r}; see docs/reference.md", settings_path())
