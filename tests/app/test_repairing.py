from threading import Event

from lapse.app.dialogs import repair as dialog
from lapse.diagnosis.repair import repair
from tests.app.driving import investigating
from tests.talk import Talk


async def test_the_form_takes_keys_while_the_repair_is_worked_out(tmp_path, monkeypatch):
    go_on, out = Event(), tmp_path / "mended.jsonl"
    monkeypatch.setattr(dialog, "repair", lambda transcript: go_on.wait(30) and repair(transcript))

    async with investigating(Talk().user("One.").exchange("Two.").save(tmp_path)) as user:
        await user.press("F")
        await user.type(str(out))
        await user.press("enter")
        assert "Working out" in user.sees
        assert not out.exists()

        go_on.set()
        await user.waits_for("Writes ")
        await user.press("enter")

    assert all(words in out.read_text().splitlines()[0] for words in ("One.", "Two."))
