"""Minimize: shrinks the violating history, finds its control, and has fresh runs confirm the pair."""

from lapse.replay.minimize.search import Minimized, expected_minimize_runs, minimize

__all__ = ["Minimized", "expected_minimize_runs", "minimize"]
