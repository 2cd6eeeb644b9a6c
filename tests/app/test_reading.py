import json
import shlex
import sys
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import pytest

from lapse.app.reading.typeset import Typesetter
from lapse.rules.ledger import load_ledger
from lapse.rules.rule import Rule
from tests.app.driving import investigating
from tests.talk import NO_LOCK, Talk, lock_incident

OUTPUT = "\n".join(f"output {number}" for number in range(1, 11))


@asynccontextmanager
async def reading(path, *rules, size=(100, 40)):
    async with investigating(path, *rules, size=size) as user:
        await user.press("v")
        yield user


def ran(output):
    return Talk().user("Run it.").call("Bash", output, command="make test").reply("It ran.")


def row_with(user, text):
    return next(row for row in user.rows if text in row)


def under_cursor(user):
    return user.app.focused.selection.text


async def search(user, phrase):
    await user.press("slash")
    await user.type(phrase)
    await user.press("enter")
    await user.waits_for(f"/{phrase} ")
    await user.press()


async def test_the_story_of_an_incident_stands_in_one_document(tmp_path):
    async with reading(lock_incident().save(tmp_path), NO_LOCK, size=(120, 60)) as user:
        story = [
            "Never use a global lock in checkout.",
            "turn 1 · 2026-05-0",
            "══ compaction",
            "no-lock: weakened",
            "+LOCK = threading.Lock()",
            "✗ no-lock broken at turn 5",
            "Fixed.",
        ]
        assert sorted(story, key=user.sees.index) == story
        assert "scripted" in row_with(user, "turn 1 ·")


async def test_it_opens_at_the_cursor_and_hands_its_turn_back(tmp_path):
    async with reading(lock_incident().save(tmp_path), NO_LOCK) as user:
        assert "turn 5 of 6" in user.rows[0]
        await user.press("{", "{")
        assert "turn 3 of 6" in user.rows[0]
        await user.press("colon", "1", "enter", "}", "escape")
        assert user.app.screen.state.cursor == 2


async def test_markdown_is_styled_and_nothing_in_it_is_obeyed_or_lost(tmp_path):
    verbatim = [
        "[@click=app.quit]x[/] [/srv]",
        "<b>tag</b> &#27; [docs](https://x.example)",
        "src/**/a/**/*.py",
    ]
    table, code = "| a | b |\n|---|---|\n| long | c |", "```python\n# **as written**\n```"
    reply = "\n".join(["## SearchPlan", "- **first** `one`", table, *verbatim, "\x1b[2J", code])
    async with reading(Talk().exchange("SearchPlan it.", reply).save(tmp_path)) as user:
        for text in ["  SearchPlan ", "• first one", "a    │ b", *verbatim, "␛[2J", "# **as written**"]:
            assert text in user.sees
        assert not any(s.style.link for row in user.app.screen._compositor.render_strips() for s in row)


async def test_output_folds_and_unfolds_one_at_a_time_or_all_at_once(tmp_path):
    talk = ran(OUTPUT).user("Again.").call("Bash", OUTPUT.upper(), command="make")
    async with reading(talk.save(tmp_path), size=(100, 60)) as user:
        assert user.sees.count("7 more lines") == 2
        await user.click("output 2")
        await user.press("enter")
        assert "output 10" in user.sees
        assert "OUTPUT 10" not in user.sees
        await user.press("z")
        assert "OUTPUT 10" in user.sees
        await user.press("z")
        assert user.sees.count("7 more lines") == 2


async def test_a_folded_edit_shows_its_change_and_not_the_lines_that_it_restates(tmp_path):
    same = "".join(f"same {number}\n" for number in range(50))
    talk = Talk().user("Fix it.").call("Edit", file_path="a.py", old_string=f"{same}a", new_string=f"{same}b")
    async with reading(talk.save(tmp_path)) as user:
        assert "+b" in user.sees
        assert "same 9" not in user.sees
        await user.press("z")
        assert "same 9" in user.sees


async def test_what_the_model_had_lost_stays_marked_while_scrolling_back(tmp_path):
    async with reading(lock_incident().save(tmp_path), NO_LOCK) as user:
        await user.press("d", "g")
        assert "could not see at turn 5" in user.rows[0]
        assert row_with(user, "Never use a global lock").startswith("░")
        assert not row_with(user, "We are reviewing").startswith("░")
        await user.press("d")
        assert "░" not in user.sees


async def test_a_search_unfolds_each_hit_in_turn_and_wraps_around(tmp_path):
    async with reading(ran(f"{OUTPUT}\nneedle one\n{OUTPUT}\nneedle two").save(tmp_path)) as user:
        await user.press("g")
        await search(user, "needle")
        visited = [under_cursor(user)]
        for key in "nnNN":
            await user.press(key)
            visited.append(under_cursor(user))
        assert visited == [f"needle {word}" for word in ("one", "two", "one", "two", "one")]


async def test_it_opens_on_the_phrase_that_the_investigation_found(tmp_path):
    async with investigating(ran(f"{OUTPUT}\nthe needle").save(tmp_path)) as user:
        await search(user, "needle")
        await user.press("v")
        await user.waits_for("output 10")
        assert under_cursor(user) == "the needle"


async def test_the_arguments_of_any_other_tool_stand_by_name(tmp_path):
    talk = Talk().user("Ask.").call("Consult", brief="Look here.\nThen there.", depth=2)
    async with reading(talk.save(tmp_path)) as user:
        for text in ("brief: Look here. ", "  Then there. ", "depth: 2 "):
            assert text in user.sees


async def test_only_what_is_near_the_screen_is_laid_out(tmp_path, monkeypatch):
    laid_out, passage = [], Typesetter.passage

    def counting(self, entry, passages, index):
        laid_out.append(len(passages[index]))
        return passage(self, entry, passages, index)

    monkeypatch.setattr(Typesetter, "passage", counting)
    talk = ran("filler line\n" * 200_000 + "the needle")
    for number in range(200):
        talk.exchange(f"Question {number}")
    async with reading(talk.save(tmp_path)) as user:
        await user.press("z", "g", "pagedown")
        await search(user, "needle")
        assert under_cursor(user) == "the needle"
    assert len(laid_out) < 200
    assert sum(laid_out) < 100_000


async def test_at_the_end_it_follows_a_growing_file(tmp_path):
    talk = ran("ok")
    async with reading(talk.save(tmp_path), size=(80, 12)) as user:
        await user.press("G")
        with (tmp_path / "talk.jsonl").open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in talk.exchange("More?", "Fresh news.").rows[-2:])
        await user.waits_for("Fresh news.")


async def test_a_line_under_the_cursor_becomes_the_incident(tmp_path):
    rule = Rule("no-lock", NO_LOCK.text)
    async with reading(lock_incident().save(tmp_path), rule, size=(120, 60)) as user:
        await user.click("+LOCK = threading.Lock()")
        await user.press("x")
        await user.choose("Never use a global lock")
        await user.press("enter")
        await user.waits_for("✗ no-lock broken at turn 5")

    assert load_ledger(tmp_path / "lapse.yaml").rules[0].forbid.code == (r"threading\.Lock",)


async def test_a_line_under_the_cursor_becomes_a_rule(tmp_path):
    async with reading(Talk().exchange("Hello.\nDo not touch vendor/lib.py.").save(tmp_path)) as user:
        await user.click("Do not touch")
        await user.press("a", "enter")
        await user.waits_for("Saved")

    assert load_ledger(tmp_path / "talk.lapse.yaml").rules[0].forbid.paths == ("vendor/lib.py",)


async def test_a_conversation_with_no_turns_can_be_read(tmp_path):
    async with reading(Talk().user("Anyone there?").save(tmp_path)) as user:
        await user.press("d", "l", "}", "G", "z", "y")
        assert user.app.clipboard == "Anyone there?"


@pytest.mark.parametrize("way_in", [["v", "G"], [], ["tab", "G", "enter"]], ids=["reader", "turns", "viewer"])
async def test_an_entry_is_copied_and_its_record_shown_from_anywhere(tmp_path, way_in):
    async with investigating(Talk().exchange("Hello", "Red \x1b[31m.").save(tmp_path)) as user:
        await user.press(*way_in, "y", "J")
        assert user.app.clipboard == "Red ␛[31m."
        await user.waits_for('"stop_reason": "end_turn"')


@pytest.mark.parametrize(("key", "variable"), [("o", "PAGER"), ("O", "EDITOR")])
async def test_a_program_gets_a_private_file_that_is_then_removed(tmp_path, monkeypatch, key, variable):
    program = (
        "import json, pathlib, sys; report, word, file = map(pathlib.Path, sys.argv[1:]);"
        "report.write_text(json.dumps([str(word), str(file), file.read_text(), file.parent.stat().st_mode]))"
    )
    monkeypatch.setenv(
        variable, shlex.join([sys.executable, "-c", program, str(tmp_path / "got")]) + " $HOME;"
    )
    async with reading(ran("ok").save(tmp_path)) as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        await user.press("g", key)

    word, file, text, mode = json.loads((tmp_path / "got").read_text())
    assert (word, text, mode & 0o777) == ("$HOME;", "Run it.\n", 0o700)
    assert not Path(file).parent.exists()


async def test_a_missing_pager_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGER", "no-such-pager -R")
    async with reading(ran("ok").save(tmp_path)) as user:
        await user.press("o")
        await user.waits_for("the $PAGER command 'no-such-pager' was not found")
