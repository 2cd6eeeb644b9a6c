"""A program that stands in for an agent's CLI. It makes the claims that a test gives it."""

import json
import os
import sys

_PROGRAM = """\
import json, os, sys
from pathlib import Path

folder, prompt = Path(__file__).parent, sys.stdin.read()
with (folder / "calls").open("a") as calls:
    print(json.dumps({"prompt": prompt, "guard": os.environ.get("LAPSE_GUARD")}), file=calls)
script, data = json.loads((folder / "script").read_text()), json.loads(prompt.splitlines()[-1])
if isinstance(script, str):
    print(script)
elif "summary" in data:
    print(json.dumps([claim for claim in script if "state" in claim]))
else:
    claims = [claim for claim in script if f'label "{claim.get("label")}"' in prompt]
    placed = [{"line": e["line"]} | c for c in claims for e in data["excerpts"] if c["quote"] in e["text"]]
    print(json.dumps(placed + [claim for claim in claims if "line" in claim]))
"""


class FakeModel:
    """Stands first on PATH as `claude`."""

    def __init__(self, folder, monkeypatch):
        self.path = folder / "fake" / "claude"
        self.path.parent.mkdir()
        self.path.write_text(f"#!{sys.executable}\n{_PROGRAM}")
        self.path.chmod(0o755)
        self.path.with_name("calls").touch()
        monkeypatch.setenv("PATH", str(self.path.parent), prepend=os.pathsep)
        self.says([])

    def says(self, script):
        """A text to print, or claims. One with no line is made wherever its quotation was sent."""
        self.path.with_name("script").write_text(json.dumps(script))

    @property
    def calls(self):
        return [json.loads(line) for line in self.path.with_name("calls").read_text().splitlines()]

    @property
    def sent(self):
        """The data of each call."""
        return [json.loads(call["prompt"].splitlines()[-1]) for call in self.calls]
