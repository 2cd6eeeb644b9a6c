import pytest

from lapse.transcript.model import Transcript
from tests.app.driving import investigating
from tests.talk import Talk


def shipping():
    talk = Talk().exchange("Look around.").user("Ship it.").write("shop/[b]cart.py", "total = 1\n")
    return talk.call("Bash", "[main 1a2b3c4] Add the cart", command="git commit -am 'Add the cart'")


async def test_a_file_unfolds_into_its_diffs_and_enter_goes_to_the_turn(tmp_path):
    async with investigating(shipping().save(tmp_path), size=(80, 24)) as user:
        await user.press("9")
        await user.waits_for("▸ shop/[b]cart.py")
        assert "commit 1a2b3c4 Add the cart" in user.sees

        await user.press("enter")
        assert "+total = 1" in user.sees

        await user.press("down", "down", "enter")
        assert "Turn 2 " in user.sees

        await user.press("9", "space")
        assert "▸ shop/[b]cart.py" in user.sees

        await user.press("end", "enter")
        assert "Turn 3 " in user.sees


async def test_it_follows_a_session_that_goes_on(tmp_path):
    talk = Talk().exchange("Look around.")
    path = talk.save(tmp_path)
    async with investigating(path) as user:
        await user.press("9")
        await user.waits_for("The log shows no changes.")

        known = len(talk.text())
        with path.open("a") as log:
            log.write(talk.user("Go on.").write("tax.py", "rate = 2\n").text()[known:])
        await user.waits_for("▸ tax.py")


async def test_the_transcript_is_never_spelt_out_for_a_workers_name(tmp_path, monkeypatch):
    monkeypatch.setattr(Transcript, "__repr__", lambda _: pytest.fail("quadratic in the turns"))
    async with investigating(shipping().save(tmp_path)) as user:
        await user.press("9")
        await user.waits_for("▸ shop/[b]cart.py")
