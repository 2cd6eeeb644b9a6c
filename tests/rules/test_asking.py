"""`--judge agent`, with a program that stands in for the CLI. tests/agents has the real ones."""

import json
import shlex
import sys

import pytest

from lapse.rules.ledger import ledger_yaml
from lapse.rules.rule import Rule
from tests.fake_model import FakeModel
from tests.talk import Talk

STATED = "Comments must be in plain English."
PLAIN = Rule("plain", STATED)
RULE = {"label": "rule", "quote": STATED}
BROKEN = {"label": "violation", "quote": "# c'est la vie", "rule": 1}
COMPLAINT = {"label": "correction", "quote": "that is French"}
AGENT = ("--judge", "agent")
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def model(tmp_path, monkeypatch):
    return FakeModel(tmp_path, monkeypatch)


@pytest.fixture
def talk():
    return (
        Talk().user(STATED).write("a.py", "x = 1\n# c'est la vie\n").reply("Done.").exchange("that is French")
    )


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([PLAIN]))


def claims_in(done):
    return [(c["label"], c["line"], c["quote"]) for c in json.loads(done.stdout)["model"]["claims"]]


@pytest.mark.parametrize("command", [["report"], ["why"], ["rules", "suggest"], ["export", "--out=r.md"]])
def test_with_no_terminal_it_says_what_it_would_send_and_refuses(lapse, model, talk, tmp_path, command):
    done = lapse(*command, talk.save(tmp_path), *AGENT)

    assert (done.exit_code, model.calls) == (2, [])
    assert "This sends about" in done.stderr
    assert "pass --yes" in done.stderr


@pytest.mark.parametrize(("typed", "status", "calls"), [("n\n", 2, 0), ("y\n", 0, 2)])
def test_on_a_terminal_it_asks_once(lapse, model, talk, tmp_path, monkeypatch, typed, status, calls):
    monkeypatch.setattr("lapse.cli.asking.can_ask", lambda: True)
    model.says([RULE])

    done = lapse("report", talk.save(tmp_path), *AGENT, stdin=typed)

    assert (done.exit_code, len(model.calls), done.stderr.count("Go ahead?")) == (status, calls, 1)
    assert "in 2 calls to Claude Code" in done.stderr


def test_no_setting_starts_an_agent(lapse, model, talk, tmp_path, monkeypatch):
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))
    (tmp_path / "settings.toml").write_text(f'agent = "claude"\njudge_cmd = "{model.path}"')

    assert lapse("report", talk.save(tmp_path), "--yes").exit_code == 0
    assert lapse("scan", tmp_path, *AGENT).exit_code == 2
    assert model.calls == []


@pytest.mark.parametrize("as_command", [False, True])
def test_with_no_ledger_it_finds_the_rule_and_what_broke_it(lapse, model, talk, tmp_path, as_command):
    model.says([RULE, BROKEN])
    flags = ("--judge-cmd", model.path) if as_command else AGENT

    shown = lapse("report", talk.save(tmp_path), *flags, "--yes")
    cached = lapse("report", talk.save(tmp_path), *flags, "--json")

    assert "says that these actions break a rule\n  turn 1, line 2: # c'est la vie" in shown.stdout
    assert (shown.exit_code, cached.stderr) == (0, "")
    assert claims_in(cached) == [("rule", 1, STATED), ("violation", 2, "# c'est la vie")]
    assert [call["guard"] for call in model.calls] == ["off", "off"]


def test_a_command_gets_more_than_summaries_only_with_consent(lapse, model, talk, tmp_path):
    done = lapse("report", talk.save(tmp_path), "--judge-cmd", model.path)

    assert (done.exit_code, model.calls) == (0, [])
    assert "With --yes" in done.stderr


def test_why_and_the_incident_report_name_the_model(lapse, model, talk, tmp_path, ledger):
    model.says([COMPLAINT, BROKEN])

    why = lapse("why", talk.save(tmp_path), *AGENT, "--yes")
    lapse("export", talk.save(tmp_path), *AGENT, "--yes", "--out", "report.md")

    assert "The model (through Claude Code) says that these messages object" in why.stdout
    assert "line 5: that is French" in why.stdout
    assert "says that these actions break a rule" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    "claim",
    [
        BROKEN | {"line": 4},
        BROKEN | {"line": 2, "quote": "# c'est la guerre"},
        BROKEN | {"line": 2, "quote": "la vie"},
        BROKEN | {"line": 2, "quote": ["x"]},
        BROKEN | {"line": 2, "rule": 2},
        BROKEN | {"line": 2, "label": "rule"},
        BROKEN | {"line": 1, "quote": STATED},
    ],
)
def test_a_claim_that_fails_the_check_is_counted_and_not_shown(lapse, model, talk, tmp_path, ledger, claim):
    model.says(json.dumps([claim]))

    found = json.loads(lapse("report", talk.save(tmp_path), *AGENT, "--yes", "--json").stdout)["model"]

    assert (found["claims"], found["rejected"]) == ([], 1)


@pytest.mark.parametrize("answer", ["", "I would use list[] here", '[{"line": 1, "quote"', "[" * 5000])
def test_an_unreadable_answer_is_an_error_and_is_not_cached(lapse, model, talk, tmp_path, answer):
    model.says(answer)
    failed = lapse("why", talk.save(tmp_path), *AGENT, "--yes")
    model.says([COMPLAINT])

    assert (failed.exit_code, "gave no list of claims" in failed.stderr) == (2, True)
    assert claims_in(lapse("why", talk.save(tmp_path), *AGENT, "--yes", "--json"))


def test_an_action_from_before_the_rule_breaks_nothing(lapse, model, tmp_path, ledger):
    talk = Talk().user("Start").write("a.py", "# c'est la vie").reply("Done.").exchange(STATED)
    model.says([BROKEN])

    assert claims_in(lapse("report", talk.save(tmp_path), *AGENT, "--yes", "--json")) == []


def test_secrets_are_neither_sent_nor_cached_and_can_still_be_quoted(lapse, model, tmp_path, scratch_home):
    said = f"Never print {KEY} or mail ann@corp.io"
    model.says([{"label": "rule", "quote": "Never print REDACTED_TOKEN_1 or mail person1@redacted.invalid"}])

    done = lapse("rules", "suggest", Talk().exchange(said).save(tmp_path), *AGENT, "--yes", "--json")

    assert claims_in(done) == [("rule", 1, said)]
    assert not any(text in model.calls[0]["prompt"] for text in (KEY, "corp.io", "@"))
    assert not any(b"Never" in file.read_bytes() for file in scratch_home.rglob("claims/*"))


def test_a_long_session_goes_in_batches_and_only_its_growth_is_sent_again(lapse, model, tmp_path, ledger):
    talk = Talk().user(STATED)
    for number in range(50):
        talk.write(f"{number}.py", "x = 1\n" * 1000)
    lapse("report", talk.save(tmp_path), *AGENT, "--yes")
    model.says([BROKEN])

    done = lapse("report", talk.write("b.py", "# c'est la vie").save(tmp_path), *AGENT, "--yes", "--json")

    assert [len(data["excerpts"]) for data in model.sent] == [40, 11, 1]
    assert claims_in(done) == [("violation", 102, "# c'est la vie")]


@pytest.mark.parametrize(
    ("summary", "claim", "state"),
    [
        ("Prefer simple words.", {"state": "weakened", "quote": "Prefer simple words."}, "weakened"),
        ("Prefer simple words.", {"state": "kept", "quote": STATED}, "unsure"),
        ("Work goes on.", {"state": "dropped", "quote": None}, "dropped"),
        (STATED, {"state": "dropped", "quote": None}, "unsure"),
    ],
)
def test_a_verdict_on_a_summary_is_marked_as_the_models(
    lapse, model, tmp_path, ledger, summary, claim, state
):
    path = Talk().exchange(STATED).compact(summary).exchange("On").save(tmp_path)
    model.says([claim | {"rule": 1}])

    refused = lapse("report", path, *AGENT)
    assert (refused.exit_code, model.calls) == (2, [])
    found = json.loads(lapse("report", path, *AGENT, "--yes", "--json").stdout)

    last = found["rules"][0]["timeline"][-1]
    assert (last["state"], last["by_model"], found["judge"]) == (state, True, "agent:claude-code")
    assert "(the model's reading)" in found["answer"]


def test_another_agent_is_never_chosen_for_the_user(lapse, model, tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "Hello"}\n')

    unnamed = lapse("why", "chat.jsonl", *AGENT, "--yes")
    unknown = lapse("why", "chat.jsonl", "--judge", "agent:nobody", "--yes")

    assert (unnamed.exit_code, unknown.exit_code, model.calls) == (2, 2, [])
    assert "--judge agent:claude-code" in unnamed.stderr
    assert "no agent 'nobody'" in unknown.stderr


@pytest.mark.parametrize(
    ("claims", "outcome"),
    [([BROKEN], "violated"), ([], "clean"), ([BROKEN | {"line": 2, "quote": "# made up here"}], "failed")],
)
def test_it_judges_the_runs_of_a_rule_with_no_pattern(lapse, model, talk, tmp_path, ledger, claims, outcome):
    model.says(claims)
    agent = shlex.join([sys.executable, "-c", "open('a.py', 'w').write(\"# c'est la vie\\n\")"])
    replay = ("replay", talk.save(tmp_path), *AGENT, "--rule=plain", "--turn=1", "--cmd", agent, "--json")

    refused = lapse(*replay)
    assert (refused.exit_code, model.calls) == (2, [])
    assert "Claude Code then judges each run" in refused.stderr
    found = json.loads(lapse(*replay, "--yes", "--max-runs=1").stdout)

    assert [run["outcome"] for run in found["run_log"]] == [outcome]
    assert any("outcomes are the model's" in warning for warning in found["warnings"])


def test_a_repro_that_the_model_judged_says_so_and_can_be_run_again(lapse, model, tmp_path, ledger):
    model.says([BROKEN])
    program = "import sys; print(\"# c'est la vie\" if 'Bonjour' in open(sys.argv[-1]).read() else 'Fine')"
    running = ("--cmd", shlex.join([sys.executable, "-c", program]), "--deterministic", "--yes")
    path = Talk().exchange(STATED).exchange("Bonjour").exchange("Go on").save(tmp_path)

    lapse("minimize", path, *AGENT, "--rule=plain", "--turn=3", "--out=repro", *running)

    readme = (tmp_path / "repro/README.md").read_text()
    assert "--judge agent:claude-code" in readme
    assert "the model's" in " ".join(readme.split())
    assert lapse("repro", "repro", "--judge", "agent:claude-code", *running).exit_code == 1
