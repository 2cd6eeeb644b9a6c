from lapse.app.dialogs.report import ReportForm
from tests.app.driving import investigating
from tests.talk import NO_LOCK, lock_incident


async def test_the_form_previews_redactions_and_writes_the_searches_into_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk = lock_incident().user("Again").write("checkout/b.py", "threading.Lock()  # /home/marta/notes\n")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        screen = user.app.screen
        await user.press("b", "enter")
        await user.waits_for("Simulated: the agent starts to break")
        await user.app.push_screen(ReportForm(screen.view, [screen.search]))
        await user.waits_for("It holds 1 replay result.")
        assert "→ user1" in user.sees
        await user.press("enter")

    report = (tmp_path / "talk-report.md").read_text()
    assert "### Bisect of turn 5, on the simulated agent" in report
    assert "marta" not in report
    assert (tmp_path / "talk-report.svg").exists()
