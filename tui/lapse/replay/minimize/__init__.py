"""Minimize: shrinks the violating history, finds its control, and has fresh runs confirm the pair."""

from lapse.replay.minimize.estimate import expected_minimize_runs
from lapse.replay.minimize.search import Minimized, minimize

__all__ = ["Minimized", "expected_minimize_runs", "minimize"]
