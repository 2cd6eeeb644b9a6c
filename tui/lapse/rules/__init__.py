"""Ledgers, and what became of their rules: states turn by turn, and violations."""
