from lapse.app.dialogs.repair import RepairForm
from lapse.app.investigation.view import View
from lapse.diagnosis.audit import audit
from lapse.transcript.loading import load
from tests.app.driving import investigating
from tests.talk import Talk


async def test_the_form_previews_the_changes_and_then_writes_the_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk, said = Talk().exchange("Hello.", "").exchange("Are you there?"), []
    view = View(talk.diagnose(tmp_path))
    async with investigating(view.transcript.path) as user:
        await user.app.push_screen(RepairForm(view), said.append)
        await user.waits_for("line 2: empty-message: left out the empty reply")
        assert not (tmp_path / "talk-repaired.jsonl").exists()
        await user.press("enter")

    assert said[0].endswith("It is clean.")
    assert audit(load(tmp_path / "talk-repaired.jsonl")) == []
