import shlex
import sys

from lapse.rules.judges import Judging
from lapse.rules.ledger import load_ledger
from tests.app.driving import investigating
from tests.talk import NO_LOCK, Talk, lock_incident


async def test_from_no_ledger_to_a_bisect_by_marking_the_offending_line(tmp_path):
    async with investigating(lock_incident().save(tmp_path), suggest=None) as user:
        assert any(row.startswith(" ? ") for row in user.rows)
        await user.click("Write checkout/cart.py")
        await user.click("+LOCK = threading.Lock()")
        await user.press("x")
        await user.choose("Never use a global lock")
        await user.press("enter")
        await user.waits_for("broken at turn 5")
        await user.press("b", "enter")
        await user.waits_for("at turn 4")

    (rule,) = load_ledger(tmp_path / "talk.lapse.yaml").rules
    assert rule.forbid.code == (r"threading\.Lock",)


async def test_any_sentence_on_screen_becomes_a_rule_with_the_path_that_it_names(tmp_path):
    talk = Talk().exchange("Hello", "The tests pass. Do not touch vendor/lib.py.")
    async with investigating(talk.save(tmp_path)) as user:
        await user.press("tab", "G", "a")
        await user.choose("Do not touch vendor/lib.py")
        await user.press("enter")
        await user.waits_for("talk.lapse.yaml · text judge")

    (rule,) = load_ledger(tmp_path / "talk.lapse.yaml").rules
    assert rule.forbid.paths == ("vendor/lib.py",)


async def test_a_rule_from_the_users_sentence_names_it_as_its_statement(tmp_path):
    async with investigating(Talk().exchange("leave the css be").save(tmp_path)) as user:
        await user.press("a", "enter")
        await user.waits_for("talk.lapse.yaml · text judge")

    assert load_ledger(tmp_path / "talk.lapse.yaml").rules[0].statement == "leave the css be"


async def test_a_trace_can_be_corrected(tmp_path):
    talk = (
        Talk().exchange("nothing that blocks every buyer at once").compact("Fixing a race.").exchange("Go on")
    )
    ledger = tmp_path / "talk.lapse.yaml"
    ledger.write_text(f"rules:\n  - text: {NO_LOCK.text}\n")
    async with investigating(talk.save(tmp_path)) as user:
        await user.waits_for("no statement found")
        await user.press("s")
        await user.choose("turn 1: nothing that blocks")
        await user.waits_for("dropped from the context at turn 2")

    assert load_ledger(ledger).rules[0].statement == "nothing that blocks every buyer at once"


async def test_pinning_shows_the_diff_before_it_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("p")
        assert "+++" in user.sees
        assert not (tmp_path / ".claude").exists()
        await user.press("enter")

    assert NO_LOCK.text in (tmp_path / ".claude/rules/lapse.md").read_text()


async def test_pinning_warns_of_a_file_that_would_hide_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "AGENTS.md").write_text("Be brief.\n")
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("p")
        assert "Warning" not in user.sees
        await user.press("end", "ctrl+u", *"CLAUDE.md")
        await user.waits_for("will stop loading AGENTS.md")


async def test_lifting_at_the_incident_ends_its_violation(tmp_path):
    async with investigating(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("L", "enter")
        await user.waits_for("no violation")

    assert load_ledger(tmp_path / "lapse.yaml").rules[0].until


async def test_a_better_judge_refines_the_text_verdicts(tmp_path):
    command = shlex.join([sys.executable, "-c", """print('{"rule": 1, "state": "dropped"}')"""])
    async with investigating(
        lock_incident().save(tmp_path), NO_LOCK, judging=Judging(command=command)
    ) as user:
        await user.waits_for("command judge")

        assert "dropped from the context at turn 4" in user.rows[1]
