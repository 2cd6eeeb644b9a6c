from lapse.app.dialogs.provider_error import ProviderErrorForm
from tests.app.driving import investigating
from tests.talk import Talk


def damaged():
    """The reply of turn 2, at line 4, is empty."""
    return Talk().exchange("One.").exchange("Two.", "").exchange("Three.").exchange("Four.")


async def test_enter_on_a_finding_goes_to_the_first_turn_that_received_it(tmp_path):
    async with investigating(damaged().save(tmp_path)) as user:
        await user.press("5")
        assert f"Roles at turn {user.app.screen.state.cursor}: " in user.sees
        assert "Affects turns 3 to 4. Leave it out" in user.sees

        await user.click("empty-message line 4")
        await user.press("enter")
        assert user.app.screen.state.cursor == 3


async def test_a_loop_leads_to_both_of_its_ends(tmp_path):
    talk = Talk().exchange("One.").user("Build it.")
    for _ in range(3):
        talk.call("Bash", result="Exit code 1\nno compiler", is_error=True, command="make")
    async with investigating(talk.reply("Stuck.").save(tmp_path)) as user:
        for label, turn in (("first at turn 2", 2), ("last at turn 4", 4)):
            await user.press("5")
            await user.click(label)
            await user.press("enter")
            assert user.app.screen.state.cursor == turn


async def test_the_form_gives_the_finding_behind_a_providers_error(tmp_path):
    async with investigating(damaged().save(tmp_path)) as user:
        given = []
        await user.app.push_screen(ProviderErrorForm(user.app.screen.state.view, 4), given.append)
        await user.type("messages.3.content.0: text content blocks must be non-empty")
        assert "is the reply at line 4" in user.sees

        await user.press("enter")
        assert [(finding.line, finding.turns.start) for finding in given] == [(4, 3)]
