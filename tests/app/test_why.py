from lapse.app.browser.screen import Browser
from lapse.app.dialogs.base import Menu
from lapse.app.widgets.lines import line
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.judges import Judging
from lapse.rules.ledger import load_ledger
from lapse.samples import find_sample
from tests.app.driving import investigating, running
from tests.diagnosis.test_why import COMPLAINT, commits, linter_incident
from tests.talk import Talk


async def test_four_keys_lead_from_a_cold_start_to_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with investigating(linter_incident().save(tmp_path), size=(80, 24)) as user:
        await user.press("C", "enter")
        await user.waits_for("$ prosecheck --fix docs")
        assert "never been told" in user.sees
        await user.press("R", "enter")
        await user.waits_for("Wrote the report")

    assert COMPLAINT in (tmp_path / "talk-turn-3.md").read_text()


async def test_a_question_and_a_call_lead_to_the_same_lead(tmp_path):
    async with investigating(linter_incident().save(tmp_path)) as user:
        await user.press("Q")
        await user.type("ran prosecheck")
        await user.press("enter")
        await user.waits_for("After any edit, run prosecheck")
        await user.press("escape", "1")
        assert "After any edit" not in user.sees
        await user.press("W")
        await user.waits_for("After any edit, run prosecheck")
        assert COMPLAINT in user.sees


async def test_another_action_can_be_chosen_for_the_complaint(tmp_path):
    async with investigating(linter_incident().save(tmp_path)) as user:
        await user.press("C", "enter")
        await user.waits_for("or turn 1")
        await user.click("or turn 1", times=2)
        await user.waits_for("Write, turn 1")


async def test_the_drafted_rule_shows_what_each_breadth_matches(tmp_path):
    async with investigating(commits().save(tmp_path)) as user:
        await user.press("C", "enter")
        await user.waits_for("The likeliest action")
        await user.press("x")
        await user.waits_for("It matches 1 action in this session, the incident included")
        await user.press("down")
        await user.waits_for("It matches 2 actions")
        await user.press("up", "enter")
        await user.waits_for("Incident marked at turn 2, before")

    (rule,) = load_ledger(tmp_path / "talk.lapse.yaml").rules
    assert (rule.text, rule.statement) == (
        "Do not run git add with local.env",
        "why did you commit local.env?",
    )


async def test_a_complaint_that_names_no_action_is_drafted_as_words_until_a_breadth_is_chosen(tmp_path):
    talk = Talk().user("Go.").call("Bash", command="make docs").exchange("no, always ask me first", "Sorry.")
    async with investigating(talk.save(tmp_path)) as user:
        await user.press("C", "enter")
        await user.waits_for("$ make docs")
        await user.press("x")
        await user.waits_for("It forbids nothing")
        await user.press("down")
        await user.waits_for("Do not run make docs")
        await user.press("up", "enter")
        await user.waits_for("Saved")

    (rule,) = load_ledger(tmp_path / "talk.lapse.yaml").rules
    assert (rule.text, rule.checked) == ("no, always ask me first", False)


async def test_an_omission_and_its_note_survive_a_restart(tmp_path):
    path = Talk().exchange("Fix it, and test it.").exchange("Next.", "[bold]All done.").save(tmp_path)
    async with investigating(path, reads_mark=True) as user:
        await user.press("right", "M")
        await user.type("No test was [/run]")
        await user.press("enter")

    async with investigating(path, reads_mark=True) as user:
        await user.waits_for("Incident marked at turn 2: No test was [/run]")
        await user.press("W")
        await user.waits_for("Your note: No test was [/run]")


async def test_the_reader_asks_why_of_the_entry_under_its_cursor(tmp_path):
    async with investigating(linter_incident().save(tmp_path)) as user:
        await user.press("v", "right_curly_bracket", "right_curly_bracket", "W")
        await user.waits_for("The likeliest action")


async def test_the_browser_leads_from_a_correction_to_its_story(tmp_path):
    linter_incident().save(tmp_path)
    async with running(Browser(tmp_path, OpenOptions(judging=Judging("text")))) as user:
        await user.waits_for("turn 6? why did you run")
        await user.press("C", "enter")
        await user.waits_for("After any edit, run prosecheck")


async def test_corrections_that_do_not_recur_stand_under_a_heading_of_their_own(tmp_path):
    for number, text in enumerate(["don't rebase", "never rebase", "no, don't remove the logo"]):
        Talk().exchange("Go.").exchange(text, "Sorry.").save(tmp_path, f"{number}.jsonl")
    async with running(Browser(tmp_path, OpenOptions(judging=Judging("text")))) as user:
        await user.waits_until(lambda: user.sees.count("◆1") == 3)
        await user.press("C")
        await user.waits_for("Said once")

        heading = next(number for number, row in enumerate(user.rows) if "Said once" in row)
        assert "rebase" in user.rows[heading - 1]
        assert "remove the logo" in user.rows[heading + 1]


async def test_a_menu_is_tall_enough_for_choices_that_wrap():
    choices = [line("word " * 30 + f"end{number}", target=number) for number in range(3)]
    async with running(Menu("Choose", choices), size=(80, 24)) as user:
        await user.waits_for("end2")
        assert "end0" in user.sees


async def test_a_lead_is_proved_and_the_proof_enters_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with investigating(find_sample("skill-listing").path) as user:
        await user.press("C", "enter")
        await user.waits_for("After any edit")
        await user.press("r", "enter", "enter")
        await user.waits_for("without the sentence at line 1: clean")
        await user.press("R", "enter")
        await user.waits_for("Wrote the report")

    assert "lead is proved" in (tmp_path / "skill-listing-turn-9.md").read_text()


async def test_a_correction_becomes_a_rule_is_tried_and_is_guarded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = tmp_path / ".claude/settings.local.json"
    async with investigating(commits().save(tmp_path)) as user:
        await user.press("C", "enter")
        await user.waits_for("The likeliest action")
        await user.press("x", "enter", "P")
        await user.waits_for("would deny 1 call")
        await user.press("I")
        await user.waits_for('"SessionStart"')
        assert not settings.exists()
        await user.press("enter")
        await user.waits_for("installed, but not heard from yet")
        assert "talk.lapse.yaml" in settings.read_text()
        await user.press("I")
        await user.click("Take the guard out")
        await user.press("shift+tab", "shift+tab", "enter")
        await user.waits_for("now holds no guard")

    assert not settings.exists()
