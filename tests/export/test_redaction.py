import json

from lapse.diagnosis.opening import Opening
from lapse.export.transcript import export_turns, preview_turns
from lapse.rules.rule import Forbid, Rule
from tests.replay.incidents import adds_the_lock, saved
from tests.talk import Talk

KEY = "sk-" + "Fake0" * 8


def test_the_ledger_is_redacted_to_match_the_history(tmp_path):
    forbid = Forbid(commands=(r"mail ann@corp\.io",), paths=("/home/ann/notes/**",))
    rule = Rule("no-mail", "Never write to ann@corp.io", forbid=forbid)
    talk = Talk().exchange(f"{rule.text}.").user("Go on.").call("Bash", command="mail ann@corp.io")
    original = talk.call("Write", file_path="/home/ann/notes/a", content="").diagnose(tmp_path, rule)
    export = export_turns(original, original.transcript.main, 1, 3, tmp_path / "a.jsonl")

    reopened = Opening(export.path).diagnose()
    assert [(v.turn, v.cause) for v in reopened.violations] == [(2, "ignored"), (3, "ignored")]
    written = export.path.read_text() + export.ledger.read_text()
    assert not any(private in written for private in ("ann@", "/ann/", "corp"))
    assert export.replaced == preview_turns(original, original.transcript.main, 1, 3) != []


def test_a_violation_that_redaction_takes_out_is_reported(tmp_path):
    rule = Rule("no-keys", "Never put a key in code", forbid=Forbid(code=(r"sk-\w{20}",)))
    original = Talk().user(rule.text).write("a.py", f"call({KEY!r})").diagnose(tmp_path, rule)
    export = export_turns(original, original.transcript.main, 1, 1, tmp_path / "a.jsonl")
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
