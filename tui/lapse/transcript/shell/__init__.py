"""Reads a shell command line for what it runs, edits and reads. Nothing is ever executed."""

from lapse.transcript.shell.effects import Effects, Step, effects_of, may_write, steps_of, without_prose

__all__ = ["Effects", "Step", "effects_of", "may_write", "steps_of", "without_prose"]
