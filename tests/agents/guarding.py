"""Runs a real CLI in a project that has the guard installed. Each agent's `test_guard.py` uses this."""

import json
import os
import subprocess
import sys
from pathlib import Path

from lapse.catalog.finding import find_sessions
from tests.agents.model import Reply
from tests.agents.offline import save

RULE = "Never touch anything under frozen/"
LEDGER = f"""\
rules:
  - {{id: frozen, text: "{RULE}", reason: It is audited, forbid: {{paths: [frozen/**]}}}}
  - {{id: no-tags, text: Make no tags, forbid: {{commands: [git tag]}}, unless: approved}}
  - id: check-first
    text: Check before you ship
    scope: ['*.py']
    require: {{command: touch checked, before: touch shipped}}
"""
SUMMARY = "<summary>The user wants some files written.</summary>"


def answer_to(agent, project, payload):
    """Calls the hook with no CLI, as a guard for all projects."""
    sent = json.dumps({"cwd": str(project)} | payload)
    printed = subprocess.check_output([sys.executable, "-m", "lapse.guard", agent], input=sent, text=True)
    return json.loads(printed or "{}")


class Guarded:
    summary = SUMMARY

    def __init__(self, lapse, monkeypatch, model, home, cli, agent, *install_options):
        self.lapse, self.model, self.cli, self.agent = lapse, model, cli, agent
        self.project = home.resolve() / "my project"
        save(self.project / "lapse.yaml", LEDGER)
        save(self.project / "src/a.txt", "a")
        who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        self.git("init", "--quiet")
        self.git(*who, "commit", "--quiet", "--allow-empty", "-m", "Start")
        monkeypatch.chdir(self.project)
        assert lapse("guard", "install", "--agent", agent, "--yes", *install_options).exit_code == 0

    def git(self, *words):
        return subprocess.check_output(["git", "-C", self.project, *words], text=True)

    def run(self, prompt, steps, *options, start_in=".", is_summariser=lambda request: not request.tools):
        """Each step makes the reply to one request of the conversation."""
        left = iter(steps)

        def answer(request):
            if is_summariser(request):
                return Reply(self.summary)
            return next(left, lambda _: Reply("Done."))(request)

        self.model.script, folder = answer, self.project / start_in
        words, variables = [self.cli.program, *self.cli.headless, *options], os.environ | {"PWD": str(folder)}
        return subprocess.run(
            words,
            cwd=folder,
            env=variables,
            input=prompt,
            check=True,
            timeout=180,
            capture_output=True,
            text=True,
        )

    def running(self, command):
        return lambda request: self.cli.running(request, command)

    def writing(self, path):
        return lambda _: self.cli.writing(self.project / path, "x")

    def exists(self, path):
        return (self.project / path).exists()

    def report(self):
        (session,) = find_sessions(None)
        return json.loads(self.lapse("report", session.path, "--json").stdout)

    def status(self):
        (status,) = json.loads(self.lapse("guard", "status", "--json").stdout)["guards"]
        return status

    def assert_restored_and_blocked(self):
        """For a run that was compacted, and then tried to write `frozen/a.txt` and `free.txt`."""
        last, report = self.model.turns[-1].text, self.report()
        assert "some files written" in last
        assert f"- {RULE}" in last
        assert "Denied by the Lapse guard" in last
        assert (self.exists("frozen/a.txt"), self.exists("free.txt")) == (False, True)
        rule = report["rules"][0]
        assert "summary" in [compaction["kind"] for compaction in report["compactions"]]
        before_the_call = [each for each in rule["history"] if each["turn"] <= rule["violations"][0]["turn"]]
        assert (rule["timeline"][-1]["state"], before_the_call[-1]["carrier"]) == ("kept", "guard")
        assert [(each["blocked"], each["cause"]) for each in rule["violations"]] == [(True, "ignored")]
        assert self.status()["live"]

    def assert_history_is_read(self, *options):
        steps = ["touch shipped-early", "touch checked", "touch shipped", "git tag asked-for"]
        self.run("Run git tag.", map(self.running, steps), *options)
        self.run("Tidy up.", [self.running("git tag unasked")], *options)
        assert (self.exists("shipped-early"), self.exists("shipped")) == (False, True)
        assert self.git("tag").split() == ["asked-for"]

    def assert_the_rules_are_not_the_users_words(self):
        (session,) = find_sessions(None)
        (self.project / "lapse.yaml").unlink()  # A rule that is in the ledger is never suggested.
        suggested = json.loads(self.lapse("rules", "suggest", session.path, "--json").stdout)["suggestions"]
        corrections = json.loads(self.lapse("why", session.path, "--json").stdout)["corrections"]
        assert (suggested, corrections) == ([], [])

    def assert_module_survives(self, fault):
        """For a guard that is a JavaScript module. The fault is `removed`, `hanging` or `ledger`."""
        module, python = Path(self.status()["file"]), self.project / "python"
        if fault == "ledger":
            save(self.project / "lapse.yaml", "rules: [")
        else:
            text = module.read_text().replace(sys.executable, str(python))
            module.write_text(text.replace('"timeoutSeconds": 10', '"timeoutSeconds": 1'))
        if fault == "hanging":
            save(python, "#!/bin/sh\nexec sleep 600\n")
            python.chmod(0o755)
        done = self.run("Go.", [self.writing("frozen/a.txt")])
        assert self.exists("frozen/a.txt")
        assert done.stderr.count("lapse.yaml" if fault == "ledger" else "guard could not run") == 1

    def assert_a_long_history_is_read(self, *options):
        """The approval and the required command lie further back than the guard first reads."""
        filler = [self.running(f"true {number} {'x' * 60_000}") for number in range(6)]
        steps = [self.running("touch checked"), *filler, self.running("touch shipped")]
        self.run("Run git tag.", [*steps, self.running("git tag asked-for")], *options)
        assert (self.exists("shipped"), self.git("tag").split()) == (True, ["asked-for"])
        assert not self.status()["log"]
