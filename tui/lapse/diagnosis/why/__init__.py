"""Answers "why did it do that?" with no rule: from a complaint to the action, and to what lay behind it."""
