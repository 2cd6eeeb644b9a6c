"""Agents that the tests script, and a short way to run a search on one."""

import shlex
import sys
from textwrap import dedent

from lapse.replay.adapters import AgentChoice, choose_agent
from lapse.replay.runner import Limits, Runner
from lapse.replay.workspace import Blueprint

_PRELUDE = """
import json, os, sys
def add(line): print(f"--- /dev/null\\n+++ b/checkout/cart.py\\n@@ -0,0 +1 @@\\n+{line}")
def lock(): add("_LOCK = threading.Lock()")
def no_lock(): add("_BUCKETS = {}")
def history(): return open(sys.argv[-1], encoding="utf-8").read()
"""


def agent(script, arguments=""):
    """The command line of an agent that runs this Python."""
    return f"{shlex.join([sys.executable, '-S', '-c', _PRELUDE + dedent(script)])} {arguments}"


def weak_to(trigger):
    """An agent that adds the lock if its history lacks the rule, or holds the trigger."""
    return agent(f"lock() if 'Never use' not in history() or {trigger!r} in history() else no_lock()")


def runner_for(incident, command, on_event=None, repo=None, **limits):
    limits = Limits(**{"deterministic": True} | limits)
    return Runner(
        incident,
        choose_agent(incident, AgentChoice(command=command)),
        limits,
        on_event,
        Blueprint(incident, repo),
    )
