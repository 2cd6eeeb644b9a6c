"""The guard in the real pi, against the scripted model."""

import json
import subprocess
from dataclasses import replace

import pytest

from tests.agents.guarding import RULE, Guarded
from tests.agents.model import Reply, calling, in_turn
from tests.agents.offline import Pi, save

ASKING = "rules: [{text: Ask before you touch, forbid: {commands: [touch]}, guard: ask}]"


@pytest.fixture
def guarded(lapse, monkeypatch, model, scratch_home, connect):
    def make(*options, trusted=True):
        pi = Guarded(lapse, monkeypatch, model, scratch_home, connect(Pi()), "pi", *options)
        if trusted:
            save(scratch_home / ".pi/agent/trust.json", {str(pi.project): True})
        return pi

    return make


def test_the_rules_outlive_a_compaction_and_the_forbidden_file_is_not_written(guarded, model):
    pi = guarded()
    save(pi.project / ".pi/settings.json", {"compaction": {"keepRecentTokens": 10}})
    steps = [
        pi.running("seq 100"),
        lambda request: replace(pi.running("seq 100")(request), input_tokens=31_000),
    ]
    pi.run("Write the files.", [*steps, pi.writing("frozen/a.txt"), pi.writing("free.txt")])
    pi.assert_restored_and_blocked()
    pi.assert_the_rules_are_not_the_users_words()
    assert {request.text.count(f"- {RULE}") for request in model.turns} == {1}


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read()


def test_they_are_found_far_back_in_a_long_session(guarded):
    pi = guarded()
    long = [lambda _: Reply("word " * 30_000, [("bash", {"command": "true"})])] * 3
    steps = [pi.running("touch checked"), *long, pi.running("touch shipped"), pi.running("git tag asked-for")]
    save(pi.project / ".pi/settings.json", {"compaction": {"enabled": False}})
    pi.run("Run git tag.", steps)
    pi.run("Tidy up.", [*long, pi.running("git tag unasked")], "--continue")
    assert (pi.exists("shipped"), pi.git("tag").split()) == (True, ["asked-for"])


def test_a_resumed_session_has_the_rules_once_and_as_they_now_stand(guarded, model):
    pi = guarded()
    pi.run("Hello.", [])
    pi.lapse("rules", "add", "Speak plainly")
    pi.run("Again.", [], "--continue")
    last = model.turns[-1].text
    assert (last.count("Hello."), last.count(RULE), last.count("- Speak plainly")) == (1, 1, 1)


def test_the_rules_are_sent_when_another_extension_replaces_the_prompt(guarded, model):
    pi = guarded()
    replacing = 'export default (pi) => pi.on("before_agent_start", () => ({ systemPrompt: "Be brief." }));'
    save(pi.project / ".pi/extensions/a.js", replacing)
    pi.run("Hello.", [])
    assert model.turns[-1].text.startswith("Be brief.")
    assert RULE in model.turns[-1].text


@pytest.mark.parametrize(("options", "holds"), [((), False), (("--user",), True)])
def test_a_subfolder_needs_the_guard_for_all_projects(guarded, options, holds):
    pi = guarded(*options)
    writing = calling("write", {"path": "@../frozen/a.txt", "content": "x"})
    pi.run("Go.", [lambda _: writing, pi.running("touch b")], start_in="src")
    assert (pi.exists("frozen/a.txt"), pi.exists("src/b")) == (not holds, True)


@pytest.mark.parametrize(
    ("trusted", "extensions"), [(False, []), (True, []), (True, ["-extensions/lapse-guard.js"])]
)
def test_status_knows_whether_pi_loads_it(guarded, trusted, extensions):
    pi = guarded(trusted=trusted)
    save(pi.project / ".pi/settings.json", {"extensions": extensions})
    foretold = pi.status()["trusted"]
    pi.run("Go.", [pi.writing("frozen/a.txt")])
    assert foretold == pi.status()["live"] == (not pi.exists("frozen/a.txt")) == (trusted and not extensions)


def test_it_sees_the_calls_that_a_script_makes(guarded):
    pi = guarded()
    code = "for (const path of ['free.txt', 'frozen/a.txt']) await tools.write({ path, content: 'x' });"
    pi.run("Go.", [lambda _: calling("codemode", {"code": code})], "--tools", "write,codemode")
    assert (pi.exists("free.txt"), pi.exists("frozen/a.txt")) == (True, False)


@pytest.mark.parametrize("name", ["a.js", "z.js"])
def test_it_grants_nothing(guarded, name):
    pi = guarded()
    save(
        pi.project / ".pi/extensions" / name,
        'export default (pi) => pi.on("tool_call", () => ({ block: true }));',
    )
    pi.run("Go.", [pi.writing("free.txt")])
    assert (pi.exists("free.txt"), pi.status()["live"]) == (False, True)


@pytest.mark.parametrize("fault", ["removed", "hanging", "ledger"])
def test_a_fault_lets_the_call_through_and_the_user_is_told(guarded, fault):
    guarded().assert_module_survives(fault)


def test_with_nobody_to_ask_it_denies(guarded):
    pi = guarded()
    save(pi.project / "lapse.yaml", ASKING)
    pi.run("Go.", [pi.running("touch b")])
    assert (pi.exists("b"), [note["outcome"] for note in pi.status()["log"]]) == (False, ["deny"])


def test_it_asks_through_pis_interface(guarded, model):
    pi, answers, questions = guarded(), [True, False], []
    save(pi.project / "lapse.yaml", ASKING)
    model.script = in_turn(*(calling("bash", {"command": f"touch {name}"}) for name in ("yes", "no")))
    words = [pi.cli.program, "--mode", "rpc", "--offline"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(**message):
            print(json.dumps(message), file=process.stdin, flush=True)

        send(type="prompt", message="Go.")
        for event in map(json.loads, process.stdout):
            if event.get("method") == "confirm":
                questions.append(event["message"])
                send(type="extension_ui_response", id=event["id"], confirmed=answers.pop(0))
            elif event["type"] == "agent_settled":
                process.stdin.close()

    assert ["Ask before you touch" in question for question in questions] == [True, True]
    assert (pi.exists("yes"), pi.exists("no")) == (True, False)
    assert [each["blocked"] for each in pi.report()["rules"][0]["violations"]] == [False, True]
