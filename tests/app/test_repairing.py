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


async def test_the_form_does_not_replace_the_transcript_even_when_told_to(tmp_path):
    path = Talk().user("One.").exchange("Two.").save(tmp_path)
    original = path.read_bytes()

    async with investigating(path) as user:
        await user.press("F")
        await user.waits_for("Writes ")
        await user.type(str(path))
        await user.press("tab", "space", "shift+tab", "enter")
        assert user.app.screen.is_checked("force")
        await user.waits_for("itself")

    assert path.read_bytes() == original
