"""The keys of the reader."""

from lapse.app.outside import TEXT_KEYS
from lapse.app.screen import COMMON_KEYS, key

KEYS = {
    "Move": [
        key("left,h", "step(-1)", "Previous turn"),
        key("right,l", "step(1)", "Next turn"),
        key("right_curly_bracket", "prompt(1)", "Next prompt"),
        key("left_curly_bracket", "prompt(-1)", "Previous prompt"),
        key("right_square_bracket", "flag(1)", "Next flag", "A compaction, lost rule, violation or finding"),
        key("left_square_bracket", "flag(-1)", "Previous flag"),
        key("colon", "go_to", "Go to", "A turn, a time or a line"),
        key("slash", "find", "Search", "Tool output and thinking included"),
        key("n", "hit(1)", "Next hit"),
        key("N", "hit(-1)", "Previous hit"),
        key("t", "threads", "Choose a thread", "The main conversation, or a subagent's"),
        key("escape,v", "leave", "Back to the investigation", "Its cursor moves to this turn"),
    ],
    "Read": [
        key("space", "fold", "Fold or unfold", "The entry under the cursor; so does Enter"),
        key("z", "fold_all", "Fold or unfold all"),
        key("d", "dim", "Dim what was lost", "All that the model could no longer see at this turn"),
        *TEXT_KEYS,
    ],
    "Rules": [
        key("a", "keep('make_rule')", "Add or edit a rule", "From the line under the cursor"),
        key("x", "keep('mark_incident')", "Mark as the incident", "Make a rule forbid this line or call"),
    ],
    "Lapse": COMMON_KEYS,
}

HINTS = [
    ("leave", "back"),
    ("fold", "fold"),
    ("dim", "dim lost"),
    ("find", "search"),
    ("prompt(1)", "prompt"),
    ("send('clipboard')", "copy"),
    ("fold_all", "fold all"),
    ("flag(1)", "next flag"),
    ("go_to", "go to"),
    ("send('PAGER')", "pager"),
    ("raw_record", "raw"),
    ("keep('make_rule')", "add rule"),
    ("help", "help"),
]
