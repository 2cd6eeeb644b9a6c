import pytest

from lapse.rules.judges import Judging
from tests.app.driving import investigating
from tests.fake_model import FakeModel
from tests.talk import Talk

STATED = "Comments go in [b]English[/b]."
CLAIMS = [{"label": "rule", "quote": STATED}, {"label": "violation", "quote": "# c'est la vie", "rule": 1}]


@pytest.fixture
def model(tmp_path, monkeypatch):
    model = FakeModel(tmp_path, monkeypatch)
    model.says(CLAIMS)
    return model


@pytest.fixture
def talk():
    return Talk().user(STATED).write("a.py", "# c'est la vie").reply("Done.")


async def test_one_key_asks_first_and_then_lists_the_claims_as_the_models(model, talk, tmp_path):
    async with investigating(talk.save(tmp_path)) as user:
        await user.press("A")
        await user.waits_for("This sends about")
        await user.press("escape", "A")
        await user.waits_for("This sends about")
        assert model.calls == []

        await user.press("enter")
        await user.waits_for("The model (through Claude Code) says that these actions break a rule")

        assert f"against: {STATED}" in user.sees


async def test_a_session_that_grows_keeps_its_claims_and_sends_nothing_more(model, talk, tmp_path):
    async with investigating(talk.save(tmp_path), judging=Judging("agent")) as user:
        await user.waits_for("This sends about")
        await user.press("enter")
        await user.waits_for("these actions break a rule")
        calls = len(model.calls)

        talk.exchange("And now the tests").save(tmp_path)
        await user.waits_for("has not been asked")

        assert "# c'est la vie" in user.sees
        assert len(model.calls) == calls


async def test_a_failure_is_told_and_leaves_the_view(model, talk, tmp_path):
    model.says("Please log in")
    async with investigating(talk.save(tmp_path)) as user:
        await user.press("A")
        await user.waits_for("This sends about")
        await user.press("enter")

        await user.waits_for("gave no list of claims")
