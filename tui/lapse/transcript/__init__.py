"""What was recorded: entries, turns, and the context at each turn."""
