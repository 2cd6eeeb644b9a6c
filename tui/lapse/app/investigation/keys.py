"""The keys of the investigation screen."""

from lapse.app.screen import COMMON_KEYS, key

KEYS = {
    "Move": [
        key("left,h", "step(-1)", "Previous turn"),
        key("right,l", "step(1)", "Next turn"),
        key(
            "right_square_bracket",
            "flag(1)",
            "Next flag",
            "A compaction, lost rule, violation, finding or loop",
        ),
        key("left_square_bracket", "flag(-1)", "Previous flag"),
        key("i", "incident", "Go to the incident", "The turn that the answer line names"),
        key("w", "where_lost", "Go to where the rule went", "The turn at which the incident's rule changed"),
        key("colon", "go_to", "Go to", "A turn, a time or a line"),
        key("slash", "find", "Search", "Mark a phrase on the chart, and when it was in the context"),
        key("n", "hit(1)", "Next hit"),
        key("N", "hit(-1)", "Previous hit"),
        key("t", "threads", "Choose a thread", "The main conversation, or a subagent's"),
        key("u,backspace", "parent_thread", "Leave the subagent", "Back to the call that started it"),
    ],
    "Chart": [
        key("plus,equals_sign", "zoom(2)", "Zoom in"),
        key("minus", "zoom(0.5)", "Zoom out"),
        key("less_than_sign", "pan(-1)", "Pan left"),
        key("greater_than_sign", "pan(1)", "Pan right"),
        key("c", "look('what_if')", "What if output were capped", "Draw the curve that would have resulted"),
    ],
    "Panes": [
        key("1", "show('turn')", "Turn pane", "What came to the model, and what it did"),
        key("2", "show('context')", "Context pane", "Each entry that the model received"),
        key("3", "show('compaction')", "Compaction pane", "What it kept, lost and added"),
        key("4", "show('rules')", "Rules pane", "The story of each rule"),
        key("5", "show('findings')", "Findings pane", "Damage and loops"),
        key("6", "show('window')", "Window pane", "What filled the context; again, for the whole thread"),
        key("7", "show('replay')", "Replay pane", "The runs of a search, and its result"),
    ],
    "Read": [
        key("v", "look('read')", "Read the conversation", "As one document, from this turn"),
        key("y", "look('copy')", "Copy the text"),
        key("o", "look('pager')", "Open in pager", "The one that $PAGER names"),
        key("O", "look('editor')", "Open in editor", "A scratch copy, in $EDITOR"),
        key("J", "look('raw_record')", "Show the raw record", "As the agent logged it"),
        key("d", "look('compare')", "Compare contexts", "This turn's with any other's"),
        key(
            "E", "look('provider_error')", "Trace an error", "From a provider's message to the line behind it"
        ),
        key("Y", "look('resume')", "Copy the resume command"),
    ],
    "Rules": [
        key(
            "a",
            "keep('make_rule')",
            "Add or edit a rule",
            "From the suggestion, rule or sentence at the cursor",
        ),
        key("x", "keep('mark_incident')", "Mark as the incident", "Make a rule forbid this line or call"),
        key("p", "keep('pin')", "Pin a rule", "Write it into a steering file"),
        key("L", "keep('lift')", "Lift a rule", "End it at a time"),
        key("S", "suggestions", "Show or hide suggested rules"),
    ],
    "Prove it": [
        key("r", "search('replay')", "Replay", "Run the task under several histories, and compare"),
        key("b", "search('bisect')", "Bisect", "Find the turn at which the agent starts to break the rule"),
        key("m", "search('minimize')", "Minimize", "Shrink the history, and write a repro"),
        key("escape", "stop", "Stop the search"),
    ],
    "Take away": [
        key("e", "take('export')", "Export", "Write a small transcript, with its ledger"),
        key("R", "take('report')", "Write the incident report"),
        key("F", "take('repair')", "Write a repaired copy"),
    ],
    "Lapse": COMMON_KEYS,
}

HINTS = [
    ("flag(1)", "next flag"),
    ("where_lost", "where lost"),
    ("look('read')", "read"),
    ("search('replay')", "replay"),
    ("search('bisect')", "bisect"),
    ("take('export')", "export"),
    ("find", "search"),
    ("search('minimize')", "minimize"),
    ("take('report')", "report"),
    ("keep('make_rule')", "add rule"),
    ("keep('mark_incident')", "mark incident"),
    ("leave", "quit"),
    ("help", "help"),
]
