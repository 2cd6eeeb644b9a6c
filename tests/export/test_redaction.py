import json
from collections import Counter

import pytest

from lapse.diagnosis.open_options import OpenOptions
from lapse.export.transcript import draft_turns
from lapse.rules.rule import Forbid, Rule
from tests.replay.incidents import TASK, adds_the_lock, saved
from tests.replay.scripted import weak_to
from tests.talk import NO_LOCK, Talk

KEY = "sk-" + "Fake0" * 8
PASSWORD = "fAkE7" * 3


def test_the_ledger_is_redacted_to_match_the_history(tmp_path):
    forbid = Forbid(commands=(r"mail ann@corp\.io",), paths=("/home/ann/notes/**",))
    rule = Rule("no-mail", "Never write to ann@corp.io", forbid=forbid)
    talk = Talk().exchange(f"{rule.text}.").user("Go on.").call("Bash", command="mail ann@corp.io")
    original = talk.call("Write", file_path="/home/ann/notes/a", content="").diagnose(tmp_path, rule)
    export = draft_turns(original, original.transcript.main, 1, 3).save(tmp_path / "a.jsonl")

    reopened = OpenOptions(export.path).diagnose()
    assert [(v.turn, v.cause) for v in reopened.violations] == [(2, "ignored"), (3, "ignored")]
    written = export.path.read_text() + export.ledger.read_text()
    assert not any(private in written for private in ("ann@", "/ann/", "corp"))
    assert export.replaced == draft_turns(original, original.transcript.main, 1, 3).redaction.replaced != []


def test_a_violation_that_redaction_takes_out_is_reported(tmp_path):
    rule = Rule("no-keys", "Never put a key in code", forbid=Forbid(code=(r"sk-\w{20}",)))
    original = Talk().user(rule.text).write("a.py", f"call({KEY!r})").diagnose(tmp_path, rule)
    export = draft_turns(original, original.transcript.main, 1, 1).save(tmp_path / "a.jsonl")
    assert export.sentence.endswith("Redaction took out what breaks no-keys.")


def test_the_command_previews_then_redacts_unless_told_not_to(lapse, tmp_path):
    transcript = saved(adds_the_lock(Talk().user(f"Use {KEY}.")), tmp_path)
    command, out = (
        ("export", transcript, "--turns", "1:", "--out", "a.jsonl", "--force"),
        tmp_path / "a.jsonl",
    )

    assert "REDACTED_TOKEN_1, once" in lapse(*command, "--dry-run").stdout
    assert not out.exists()
    assert KEY not in lapse(*command).stdout + out.read_text()
    assert json.loads(lapse(*command, "--no-redact", "--json").stdout)["replaced"] == []
    assert KEY in out.read_text()


def test_a_value_that_only_an_unexported_turn_gives_away_is_gone_from_every_file(lapse, tmp_path):
    talk = Talk().user("Look.").call("Bash", f"MAIL_PASSWORD={PASSWORD}\n/home/annabel/shop", command="env")
    talk.compact(f"annabel logs in with {PASSWORD}.").user(f"Mail annabel, with {PASSWORD}.")
    transcript = talk.call("Bash", command=f"mail annabel {PASSWORD}").save(tmp_path)
    rule = {"text": f"Never send {PASSWORD} to annabel", "forbid": {"commands": ["mail annabel"]}}
    (tmp_path / "rules.yaml").write_text(json.dumps({"rules": [rule]}))

    lapse("export", transcript, "--ledger", "rules.yaml", "--turns", "2", "--out", "out.jsonl")
    lapse("export", transcript, "--ledger", "rules.yaml", "--out", "out.md")

    written = {path.suffix: path.read_text().lower() for path in tmp_path.glob("out.*")}
    assert set(written) == {".jsonl", ".yaml", ".md", ".svg"}
    assert [name for name, text in written.items() if "annabel" in text or PASSWORD.lower() in text] == []
    (reopened,) = json.loads(lapse("report", "out.jsonl", "--json").stdout)["rules"]
    assert len(reopened["violations"]) == 1


def test_a_value_that_only_a_project_file_gives_away_is_gone_from_a_repro(lapse, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/mail.ini").write_text(f"password = {PASSWORD}\n")
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange(f"Log in with {PASSWORD}, as in mail.ini.").user(TASK)
    options = ("--cmd", weak_to("Log in"), "--repo", "shop", "--deterministic", "--yes")
    lapse("minimize", saved(adds_the_lock(talk), tmp_path), "--out", "out", *options)

    assert (tmp_path / "out/project/mail.ini").read_text() == "password = REDACTED_PASSWORD_1\n"
    assert "with REDACTED_PASSWORD_1," in (tmp_path / "out/history.jsonl").read_text()
    assert not any(PASSWORD in path.read_text() for path in (tmp_path / "out").glob("*.*"))


@pytest.mark.parametrize("search", ["replay", "bisect"])
def test_a_searchs_json_is_redacted_unless_told_not_to(lapse, tmp_path, search):
    talk = Talk().exchange(f"{NO_LOCK.text}.").exchange(f"MAIL_PASSWORD={PASSWORD}").user(f"Use {PASSWORD}.")
    command = (search, saved(adds_the_lock(talk), tmp_path), "--agent", "simulated", "--yes", "--json")
    assert json.loads(lapse(*command).stdout)["task"] == "Use REDACTED_PASSWORD_1."
    assert json.loads(lapse(*command, "--no-redact").stdout)["task"] == f"Use {PASSWORD}."


def test_the_work_of_an_export_grows_in_step_with_its_turns(tmp_path, monkeypatch):
    handled = []

    def noted(entries, _redactor):
        entries = list(entries)
        handled.extend(entries)
        return entries

    monkeypatch.setattr("lapse.export.redacting.redacted", noted)
    talk = Talk().user("Read them all.")
    for number in range(50):
        talk.call("Bash", command=f"cat {number}")
    original = talk.diagnose(tmp_path)
    draft_turns(original, original.transcript.main, 1, 50).save(tmp_path / "a.jsonl")
    assert max(Counter(handled).values()) == 2  # As an answer, and in the next context.
