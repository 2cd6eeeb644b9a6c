"""Runs an agent on slices of a history, and searches among them."""
