"""Runs a program on a pseudo-terminal, and times what it draws."""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.bench import Bench

_PATIENCE = 120
_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("painted")
Empty().run()
"""


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._since = time.perf_counter()
        self._drawn = b""

    def press(self, keys: str) -> "Terminal":
        while select.select([self._descriptor], [], [], 0.05)[0]:
            os.read(self._descriptor, 1 << 16)
        self._since, self._drawn = time.perf_counter(), b""
        os.write(self._descriptor, keys.encode())
        return self

    def until(self, text: str) -> float:
        """Seconds from the start, or from the last key, until this text is drawn."""
        while text.encode() not in self._drawn:
            if time.perf_counter() - self._since > _PATIENCE:
                raise SystemExit(f"{text!r} was never drawn")
            if select.select([self._descriptor], [], [], 1)[0]:
                self._drawn += os.read(self._descriptor, 1 << 16)
        return time.perf_counter() - self._since


@contextmanager
def on_terminal(environment: dict[str, str], *command: object) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (48, 160))
    terminal, words = Terminal(ours), [str(word) for word in command]
    process = subprocess.Popen(words, env=environment, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(theirs)
        os.close(ours)


def empty_app_seconds(bench: Bench) -> float:
    with on_terminal(bench.environment(), sys.executable, "-c", _EMPTY_APP) as terminal:
        return terminal.until("painted")
