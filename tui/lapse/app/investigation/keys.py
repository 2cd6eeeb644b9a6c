"""The keys of the investigation screen."""

from lapse.app.screen import COMMON_KEYS, key

KEYS = {
    "Move": [
        key("left,h", "previous_turn", "Previous turn"),
        key("right,l", "next_turn", "Next turn"),
        key(
            "right_square_bracket",
            "next_flag",
            "Next flag",
            "A compaction, lost rule, violation, finding or loop",
        ),
        key("left_square_bracket", "previous_flag", "Previous flag"),
        key("i", "incident", "Go to the incident", "The turn that the answer line names"),
        key("w", "where_lost", "Go to where the rule went", "The turn at which the incident's rule changed"),
        key("t", "threads", "Choose a thread", "The main conversation, or a subagent's"),
        key("u,backspace", "parent_thread", "Leave the subagent", "Back to the call that started it"),
    ],
    "Panes": [
        key("1", "show('turn')", "Turn pane", "What came to the model, and what it did"),
        key("2", "show('context')", "Context pane", "Each entry that the model received"),
        key("3", "show('compaction')", "Compaction pane", "Each rule before and after"),
        key("4", "show('rules')", "Rules pane", "The story of each rule"),
        key("5", "show('findings')", "Findings pane", "Damage and loops"),
        key("6", "show('window')", "Window pane", "What filled the context; again, for the whole thread"),
        key("7", "show('replay')", "Replay pane", "The runs of a search, and its result"),
        key("c", "what_if", "What if output were capped", "Draw the curve that would have resulted"),
    ],
    "Rules": [
        key(
            "a",
            "keep('make_rule')",
            "Add or edit a rule",
            "From the suggestion, rule or sentence under the cursor",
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
        key("e", "export", "Export", "Write a small transcript, with its ledger"),
    ],
    "Lapse": COMMON_KEYS,
}

HINTS = [
    ("][", "flag", "next_flag"),
    ("w", "where lost", "where_lost"),
    ("r", "replay", "search('replay')"),
    ("b", "bisect", "search('bisect')"),
    ("m", "minimize", "search('minimize')"),
    ("e", "export", "export"),
    ("a", "add rule", "keep('make_rule')"),
    ("x", "mark incident", "keep('mark_incident')"),
    ("←→", "turn", "next_turn"),
    ("q", "quit", "leave"),
    ("1-7", "pane", ""),
    ("?", "help", "help"),
]
