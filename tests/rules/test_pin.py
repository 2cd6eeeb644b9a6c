from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.rules.denials import denials_for
from lapse.rules.judges.text import TextJudge
from lapse.rules.ledger import ledger_in
from lapse.rules.pin import pinned_rule_ids, plan_pin, without_pins
from lapse.rules.rule import Forbid, Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

RULE = Rule("no-lock", "Never use a global lock", reason="It deadlocked.", scope=("api/**", "!api/old/**"))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "AGENTS.md"


def pinned(rule, file):
    plan_pin(rule, file, file.parent / "docs" / "lapse.yaml").apply()
    return file.read_bytes().decode()


def test_nothing_is_written_until_the_plan_is_applied(file):
    assert "+- Never use a global lock\n" in plan_pin(RULE, file, None).diff
    assert not file.exists()


def test_a_scope_sends_the_agent_to_the_ledger(file):
    assert "Before you touch `api/**` (but not `api/old/**`), read `docs/lapse.yaml`." in pinned(RULE, file)


@pytest.mark.parametrize("before", ["", "# Notes\n", "# Notes\r\n\r\nBe kind.\r\n"])
def test_a_rule_is_pinned_once_and_comes_out_without_a_trace(file, before):
    file.write_bytes(before.encode())
    assert pinned(RULE, file) == pinned(RULE, file)
    text = pinned(replace(RULE, text="Never take a lock"), file)
    assert "global" not in text
    assert pinned_rule_ids(text) == ["no-lock"]
    assert without_pins(text, ["no-lock"]) == before


def test_other_pins_stay(file):
    first = pinned(Rule("a b --> c", "Be brief"), file)
    assert pinned_rule_ids(both := pinned(RULE, file)) == ["a b --> c", "no-lock"]
    assert without_pins(both, ["no-lock"]) == first


@pytest.mark.parametrize(
    "text",
    [
        RULE.text,
        "Keep\n<!-- decision: x -->\n<!-- end of pin -->\nas it is",
        "Never open @secrets/prod.md",
        "Keep " + "very " * 80 + "calm",
    ],
)
def test_the_judge_finds_the_words_and_they_stay_text(file, text):
    written = pinned(rule := replace(RULE, text=text, unless="approved"), file)
    assert TextJudge().read([rule], written, Kind.STEERING)[0].state is State.KEPT
    assert " @" not in written
    assert without_pins(written, [rule.id]) == ""
    assert ledger_in(file.parent).path is None


def test_a_rule_that_the_file_states_is_not_repeated(file):
    file.write_text("- **Never** use a global lock.\n")
    assert plan_pin(replace(RULE, scope=()), file, None).diff == ""
    assert pinned(RULE, file).count("global lock") == 1


def test_what_was_written_after_the_diff_is_kept(file):
    pin = plan_pin(RULE, file, None)
    file.write_text("Mine\n")
    pin.apply()
    assert file.read_text().startswith("Mine\n\n<!-- lapse pin: no-lock -->")


def test_no_line_is_written_or_removed_that_the_diff_did_not_show(file):
    pin = plan_pin(RULE, file, None)
    theirs = pinned(replace(RULE, text="Use no lock at all"), file)
    with pytest.raises(LapseError, match="changed meanwhile"):
        pin.apply()
    assert file.read_text() == theirs


def test_a_pin_without_its_end_is_refused(file):
    file.write_bytes(b"\r\n<!-- lapse pin: no-lock -->\r\n" + b"Mine\r\n" * 100)
    with pytest.raises(LapseError, match=r"AGENTS.md:2: this pin has lost its end"):
        plan_pin(RULE, file, None)


def test_a_lifted_rule_and_a_file_of_data_are_refused(file):
    with pytest.raises(LapseError, match="was lifted"):
        plan_pin(replace(RULE, until=datetime(2020, 1, 1, tzinfo=UTC)), file, None)
    with pytest.raises(LapseError, match="no steering file"):
        plan_pin(RULE, file.with_name("lapse.yaml"), None)


def test_a_denial_admits_that_it_knows_no_approval():
    rule = Rule("a", "A", forbid=Forbid(commands=("git push",)), unless="approved")
    assert "when the rule allows" in denials_for(rule, "codex")[0].note
