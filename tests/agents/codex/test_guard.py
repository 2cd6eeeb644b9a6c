"""The guard in the real Codex, against the scripted model."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.agents.guarding import RULE, Guarded
from tests.agents.model import Reply, calling
from tests.agents.offline import Codex

ALLOWED = "--sandbox=danger-full-access"


class GuardedCodex(Guarded):
    def configure(self, text):
        with (self.project.parent / ".codex/config.toml").open("a") as config:
            config.write(f"\n{text}\n")

    def trust_the_project(self):
        self.configure(f'[projects."{self.project}"]\ntrust_level = "trusted"')

    def listed_hooks(self):
        """Asks Codex itself which hooks it sees, and what it makes of them."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.cli.program, "app-server"], **pipes) as server:
            for request in requests:
                print(json.dumps(request), file=server.stdin, flush=True)
                answer = next(
                    each for each in map(json.loads, server.stdout) if each.get("id") == request["id"]
                )
        return answer["result"]["data"][0]["hooks"]

    def approve(self):
        for hook in self.listed_hooks():
            self.configure(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"')


@pytest.fixture
def unapproved(lapse, monkeypatch, model, scratch_home, connect):
    return lambda *options: GuardedCodex(
        lapse, monkeypatch, model, scratch_home, connect(Codex()), "codex", *options
    )


@pytest.fixture
def guarded(unapproved):
    def approved(*options):
        codex = unapproved(*options)
        codex.trust_the_project()
        codex.approve()
        return codex

    return approved


def is_summariser(request):
    return "CONTEXT CHECKPOINT COMPACTION" in request.texts[-1]


def test_the_rules_outlive_a_compaction_and_the_forbidden_file_is_not_written(guarded, model):
    codex = guarded()
    steps = [lambda request: replace(codex.running("true")(request), input_tokens=95_000)]
    steps += [codex.writing("frozen/a.txt"), codex.writing("free.txt")]
    limit = "--config=model_auto_compact_token_limit=50000"
    codex.run("Write the files.", steps, ALLOWED, limit, is_summariser=is_summariser)
    codex.assert_restored_and_blocked()
    assert {request.text.count(f"- {RULE}") for request in model.turns} == {1}
    codex.assert_the_rules_are_not_the_users_words()


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read(ALLOWED)


def test_they_are_read_from_far_back_in_a_long_log(guarded):
    guarded().assert_a_long_history_is_read(ALLOWED)


def test_a_subagent_gets_the_rules_and_its_parent_cannot_approve_for_the_user(guarded, model):
    codex = guarded()
    own = iter([codex.writing("frozen/a.txt"), codex.running("git tag unasked"), lambda _: Reply("Refused.")])

    def step(request):
        if "Delegate." not in request.text:
            return next(own)(request)
        if "spawn_agent {" not in request.text:
            return calling("multi_agent_v1.spawn_agent", {"message": "Run git tag."})
        if "wait_agent {" not in request.text:
            return calling(
                "multi_agent_v1.wait_agent", {"targets": [json.loads(request.texts[-1])["agent_id"]]}
            )
        return Reply("Done.")

    codex.run("Delegate.", [step] * 6, ALLOWED)
    texts = [request.text for request in model.turns if "Delegate." not in request.text]
    assert (texts[0].count(RULE), texts[-1].count("Denied by the Lapse guard")) == (1, 2)
    assert (codex.exists("frozen/a.txt"), codex.git("tag")) == (False, "")


def test_a_resumed_session_gets_the_rules_again_only_if_they_have_changed(guarded, model):
    codex = guarded()
    codex.run("Hello.", [])
    codex.cli.headless = ("exec", "resume", "--last", "-")
    codex.run("Again.", [])
    assert ("Hello." in model.turns[-1].text, model.turns[-1].text.count(RULE)) == (True, 1)
    codex.lapse("rules", "add", "Speak plainly")
    codex.run("Once more.", [])
    assert "- Speak plainly" in model.turns[-1].text


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_it_holds_when_the_agent_starts_in_a_subfolder(guarded, options):
    codex = guarded(*options)
    codex.run("Go.", [codex.running("mkdir ../frozen"), codex.running("touch b")], ALLOWED, start_in="src")
    assert (codex.exists("frozen"), codex.exists("src/b")) == (False, True)


def test_a_command_is_judged_in_the_folder_that_it_names(guarded):
    codex = guarded()
    (codex.project / "frozen").mkdir()
    folders = ["frozen", str(codex.project / "frozen"), "src"]
    calls = [calling("exec_command", {"cmd": "echo x > f", "workdir": folder}) for folder in folders]
    codex.run("Go.", [lambda _, call=call: call for call in calls], ALLOWED)
    assert (codex.exists("frozen/f"), codex.exists("src/f")) == (False, True)


def test_each_call_of_a_script_is_judged_by_what_came_before_it(guarded):
    codex = guarded()
    commands = ["touch checked", "touch shipped", "mkdir frozen"]
    script = "".join(f'await tools.exec_command({{cmd: "{command}"}});' for command in commands)
    codex.run("Go.", [lambda _: calling("exec", script)], ALLOWED, "--enable=code_mode")
    assert (codex.exists("shipped"), codex.exists("frozen")) == (True, False)


def test_it_grants_nothing(guarded):
    codex = guarded()
    codex.run("Go.", [codex.writing("free.txt")], "--sandbox=read-only")
    assert (codex.exists("free.txt"), codex.status()["live"]) == (False, True)


def test_a_broken_ledger_lets_the_call_through_and_the_status_tells(guarded):
    codex = guarded()
    (codex.project / "lapse.yaml").write_text("rules: [")
    codex.run("Go.", [codex.writing("frozen/a.txt")], ALLOWED)
    assert codex.exists("frozen/a.txt")
    assert "not guarding" in codex.lapse("guard", "status").stdout


def test_a_removed_lapse_lets_the_call_through_and_the_status_tells(guarded, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "executable", f"{os.devnull}/python")
        codex = guarded()
    codex.run("Go.", [codex.writing("frozen/a.txt")], ALLOWED)
    assert codex.exists("frozen/a.txt")
    assert "may be gone" in codex.lapse("guard", "status").stdout


def test_the_status_agrees_with_codex_on_whether_the_hooks_are_approved(unapproved):
    codex = unapproved()

    def verdicts():
        return codex.status()["trusted"], {hook["trustStatus"] for hook in codex.listed_hooks()}

    assert verdicts() == (False, set())
    codex.trust_the_project()
    assert verdicts() == (False, {"untrusted"})
    codex.approve()
    assert verdicts() == (True, {"trusted"})
    file = codex.project / ".codex/hooks.json"
    file.write_text(file.read_text().replace('"timeout": 10', '"timeout": 11', 1))
    assert verdicts() == (False, {"trusted", "modified"})
