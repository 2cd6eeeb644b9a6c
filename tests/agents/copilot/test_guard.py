"""The guard in the real Copilot CLI, against the scripted model."""

import json
import sys

import pytest

from lapse.catalog.finding import find_sessions
from lapse.guard.history import _FIRST_BYTES
from lapse.guard.protocol import COULD_NOT_RUN
from lapse.transcript.entry import GUARD_RESTORED
from lapse.transcript.loading import load
from tests.agents.guarding import RULE, Guarded
from tests.agents.model import Reply, calling
from tests.agents.offline import Copilot, save

ALLOWED = "--allow-all-tools"
TASK = {"agent_type": "general-purpose", "description": "Work", "name": "work", "prompt": "Do it."}


@pytest.fixture
def guarded(lapse, monkeypatch, model, scratch_home, connect):
    def install(*options, agent="copilot", is_trusted=True):
        cli = connect(Copilot())
        cli.headless = ()  # With --silent it would show no warning.
        copilot = Guarded(lapse, monkeypatch, model, scratch_home, cli, agent, *options)
        if is_trusted:
            save(scratch_home / ".copilot/config.json", {"trustedFolders": [str(copilot.project)]})
        return copilot

    return install


def is_summariser(request):
    return "detailed summary" in request.texts[-1]


def copies(request):
    return request.text.count(GUARD_RESTORED)


def typed_words():
    (session,) = find_sessions(None)
    return {entry.words for thread in load(session.path).threads for _, entry in thread.entries()} - {""}


def test_the_rules_outlive_each_compaction_once_and_the_forbidden_file_is_not_written(
    guarded, model, monkeypatch
):
    monkeypatch.setenv("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "30000")
    copilot = guarded()
    steps = [copilot.running(f"seq {n}000 {n}999") for n in range(1, 10)] + [copilot.running("seq 999")] * 3
    steps += [copilot.writing("frozen/a.txt"), copilot.writing("free.txt")]
    copilot.run("Write the files.", steps, ALLOWED, is_summariser=is_summariser)

    copilot.assert_restored_and_blocked()
    assert sum(map(is_summariser, model.turns)) >= 2
    # There are two only while a summary is being written.
    assert {copies(request) for request in model.turns} <= {0, 1, 2}
    assert copies(model.turns[-1]) == 1
    assert typed_words() == {"Write the files."}


def test_approval_and_requirements_are_read_from_the_live_session(guarded):
    guarded().assert_history_is_read(ALLOWED)


def test_they_are_found_far_back_in_a_long_log(guarded):
    copilot = guarded()
    steps = ["touch checked", *(f"seq {n}0000 {n}1999" for n in range(1, 17)), "touch shipped", "git tag a"]
    copilot.run("Run git tag.", map(copilot.running, steps), ALLOWED)

    (session,) = find_sessions(None)
    log = session.path.read_bytes()
    assert log.index(b"touch shipped") - log.rindex(b"touch checked") > _FIRST_BYTES
    assert (copilot.exists("shipped"), copilot.git("tag").split()) == (True, ["a"])


def test_a_subagent_gets_the_rules_is_denied_and_can_meet_a_requirement(guarded, model):
    copilot = guarded()
    steps = [lambda _: calling("task", TASK), copilot.writing("frozen/a.txt")]
    steps += map(copilot.running, ["touch shipped-early", "touch checked", "touch shipped"])
    copilot.run("Delegate.", [*steps, lambda _: Reply("Partly done.")], ALLOWED)

    own = [request for request in model.turns if "Delegate." not in request.text]
    assert {copies(request) for request in own} == {1}
    assert RULE in own[0].text
    assert [copilot.exists(name) for name in ("frozen", "shipped-early", "shipped")] == [False, False, True]
    assert typed_words() == {"Delegate.", "Do it."}
    assert [(each["blocked"], each["cause"]) for each in copilot.report()["rules"][0]["violations"]] == [
        (True, "ignored")
    ]


def test_a_subagent_gets_them_again_after_a_compaction_of_its_own(guarded, model, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "30000")
    copilot = guarded()
    steps = [lambda _: calling("task", TASK), *(copilot.running(f"seq {n}000 {n}999") for n in range(1, 9))]
    copilot.run("Delegate.", steps, ALLOWED, is_summariser=is_summariser)
    last = [request for request in model.turns if "Delegate." not in request.text][-1]
    assert ("some files written" in last.text, copies(last)) == (True, 1)


def test_a_resumed_session_gets_a_rule_that_was_added_meanwhile_and_no_second_copy(guarded, model):
    copilot = guarded()
    copilot.run("Hello.", [])
    copilot.lapse("rules", "add", "Speak plainly")
    copilot.run("Again.", [], "--continue")
    assert "- Speak plainly" in model.turns[-1].text
    assert ("Hello." in model.turns[-1].text, copies(model.turns[-1])) == (True, 1)


@pytest.mark.parametrize("options", [(), ("--user",)])
def test_it_holds_when_the_agent_starts_in_a_subfolder(guarded, options):
    copilot = guarded(*options, is_trusted=not options)
    steps = [copilot.running("mkdir ../frozen"), copilot.running("touch b")]
    copilot.run("Go.", steps, "--allow-all", start_in="src")
    assert (copilot.exists("frozen"), copilot.exists("src/b")) == (False, True)
    assert copilot.status()["live"]


def test_it_grants_nothing_and_a_call_that_nobody_can_be_asked_about_does_not_run(guarded):
    copilot = guarded()
    copilot.run("Go.", [copilot.writing("free.txt")])
    save(copilot.project / "lapse.yaml", "rules: [{text: Ask first, forbid: {paths: [asked]}, guard: ask}]")
    copilot.run("Go.", [copilot.writing("asked")], ALLOWED)
    assert (copilot.exists("free.txt"), copilot.exists("asked")) == (False, False)


def test_an_untrusted_folder_skips_it_and_status_tells(guarded):
    copilot = guarded(is_trusted=False)
    copilot.run("Go.", [copilot.running("mkdir frozen")], ALLOWED)
    assert (copilot.exists("frozen"), copilot.status()["live"]) == (True, False)
    assert "until you trust" in copilot.lapse("guard", "status").stdout


def test_a_broken_ledger_lets_the_call_through_and_the_user_is_told(guarded):
    copilot = guarded()
    save(copilot.project / "lapse.yaml", "rules: [")
    done = copilot.run("Go.", [copilot.running("mkdir frozen")], ALLOWED)
    assert (copilot.exists("frozen"), copilot.status()["live"]) == (True, False)
    assert "guard is not guarding" in done.stdout


def test_a_removed_lapse_lets_the_call_through_and_the_user_is_told(guarded):
    copilot = guarded()
    settings = copilot.project / ".github/copilot/settings.local.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/removed/python"))
    done = copilot.run("Go.", [copilot.running("mkdir frozen")], ALLOWED)
    assert copilot.exists("frozen")
    assert COULD_NOT_RUN in " ".join(done.stdout.split())


def test_claude_codes_guard_which_it_also_runs_stays_out_of_it(guarded, model):
    copilot = guarded(agent="claude")
    done = copilot.run("Go.", [lambda _: calling("task", TASK), copilot.running("mkdir frozen")], ALLOWED)

    (session,) = find_sessions(None)
    events = map(json.loads, session.path.read_text().splitlines())
    ends = [event["data"] for event in events if event["type"] == "hook.end"]
    assert {(end["success"], end.get("output")) for end in ends} == {(True, None)}
    assert (copilot.exists("frozen"), copies(model.turns[-1]), "Lapse" in done.stdout) == (True, 0, False)
    assert copilot.status()["last_heard"] is None
