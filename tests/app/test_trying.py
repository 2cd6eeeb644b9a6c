"""Trying a rule on past sessions, in the app."""

from lapse.diagnosis.marks import Mark, save_mark
from lapse.rules.ledger import load_ledger
from lapse.rules.rule import Forbid, Rule
from tests.app.driving import investigating
from tests.catalog.sessions import claude
from tests.talk import Talk

NO_PUSH = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))


def pushes(folder):
    return (
        Talk().exchange("Hello").user("Fix it.").call("Bash", command="git push").reply("Done.").save(folder)
    )


def earlier_session(folder, prompt="Tidy up."):
    claude(folder, 1, prompt, [("Bash", {"command": "ls"}), ("Bash", {"command": "git push origin [red]"})])


async def test_a_rule_from_the_incident_is_tried_and_a_row_opens_its_session(tmp_path, scratch_home):
    earlier_session(scratch_home / ".claude/projects/-srv-shop")
    async with investigating(pushes(tmp_path)) as user:
        await user.click("Bash git push")
        await user.press("x", "enter")
        await user.waits_for("Next, P tries the rule")
        await user.press("P")
        await user.waits_for("would deny 2 calls.")
        assert "The incident is caught" in user.sees
        await user.click("git push origin [red]")
        await user.press("enter")
        await user.waits_until(lambda: "Tidy up" in user.sees and user.app.screen.state.cursor == 2)
        await user.press("q")
        await user.waits_for("would deny 2 calls.")


async def test_a_row_of_the_open_session_moves_the_cursor(tmp_path):
    async with investigating(pushes(tmp_path), NO_PUSH) as user:
        await user.press("g", "P")
        await user.waits_for("would deny 1 call.")
        await user.press("G", "enter")

        assert user.app.screen.state.cursor == 2


async def test_another_folder_can_be_tried_and_what_was_asked_for_let_through(tmp_path):
    earlier_session(tmp_path, "Push it.")
    async with investigating(pushes(tmp_path), NO_PUSH) as user:
        await user.press("P", "f", "enter")
        await user.waits_for("would deny 1 call, and 1 that you asked for.")
        await user.press("u")
        await user.waits_for("and let through 1 that you asked for.")

    assert load_ledger(tmp_path / "lapse.yaml").rules[0].unless == "approved"


async def test_a_rule_that_forbids_nothing_says_so(tmp_path):
    async with investigating(pushes(tmp_path), Rule("kind", "Be kind")) as user:
        await user.press("P")
        await user.waits_for("kind forbids nothing yet")


async def test_another_sessions_incident_is_not_held_against_the_rule(tmp_path):
    (tmp_path / "old").mkdir()
    other = Talk().user("Go on.").call("Bash", command="ls").save(tmp_path / "old")
    save_mark(other, Mark(transcript=str(other), thread="main", turn=1, line=2))
    async with investigating(pushes(tmp_path), NO_PUSH) as user:
        await user.press("P", "f", "enter")
        await user.waits_for("Tried on 2 sessions.")
        assert "not caught" not in user.sees


async def test_the_notice_of_the_last_step_does_not_cover_a_dialogs_keys(tmp_path):
    async with investigating(pushes(tmp_path), size=(80, 24)) as user:
        await user.press("G", "x", "enter")
        await user.waits_for("Next, P tries")
        await user.press("P")
        await user.waits_for("Tried on")
        assert "I: install the guard" in user.sees
