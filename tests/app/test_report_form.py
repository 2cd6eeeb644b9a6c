import pytest
from msgspec.structs import replace

from lapse.export.report.results import read_results
from tests.app.driving import investigating
from tests.talk import NO_LOCK, lock_incident


async def test_the_form_previews_redactions_and_writes_the_searches_into_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk = lock_incident().user("Again").write("checkout/b.py", "threading.Lock()  # /home/marta/notes\n")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.press("b", "enter")
        await user.waits_for("Simulated: the agent starts to break")
        await user.press("R")
        await user.waits_for("It holds 1 replay result.")
        await user.waits_for("→ user1")
        await user.press("enter")

    report = (tmp_path / "talk-report.md").read_text()
    assert "### Bisect of turn 5, on the simulated agent" in report
    assert "marta" not in report
    assert (tmp_path / "talk-report.svg").exists()


@pytest.mark.parametrize(
    ("key", "command"),
    [("r", ["replay"]), ("b", ["bisect"]), ("m", ["minimize", "--out", "repro", "--force"])],
)
async def test_a_search_in_the_app_gives_the_result_that_the_commands_json_does(
    lapse, tmp_path, key, command
):
    path = lock_incident().save(tmp_path)
    async with investigating(path, NO_LOCK) as user:
        await user.press(key, "enter")
        await user.waits_for("Simulated:")
        (result,) = user.app.screen.state.search.results
    printed = lapse(*command, path, "--judge", "text", "--agent", "simulated", "--yes", "--json", "--fresh")
    (source := tmp_path / "result.json").write_text(printed.stdout)

    assert read_results(source) == [replace(result, source=source)]
