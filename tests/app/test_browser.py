import os
import re
from collections import Counter
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from threading import Event

import pytest
from rich.cells import cell_len

from lapse.app.browser.columns import RowPainter
from lapse.app.browser.listing import SessionListing
from lapse.app.browser.query import fuzzy_find
from lapse.app.browser.screen import Browser
from lapse.app.browser.watcher import Watcher
from lapse.app.theme import DARK
from lapse.catalog.finding import Session, Survey
from lapse.catalog.summary import Subagent, Summary
from lapse.diagnosis.cost.spend import Spend
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.judges import Judging
from lapse.rules.ledger import ledger_yaml
from tests.app.driving import running
from tests.talk import NO_LOCK, Talk, lock_incident


def save(talk, folder, name, day, project="/srv/shop"):
    for row in talk.rows:
        row.update(sessionId=f"{name}-1234", cwd=project, timestamp=f"2026-05-{day:02}T12:00:00Z")
    folder.mkdir(parents=True, exist_ok=True)
    path, seconds = talk.save(folder, f"{name}.jsonl"), datetime(2026, 5, day, 12, tzinfo=UTC).timestamp()
    os.utime(path, (seconds, seconds))
    return path


@pytest.fixture
def folder(tmp_path):
    save(lock_incident(), tmp_path / "shop", "incident", 4)
    (tmp_path / "shop" / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))
    docs = (
        Talk().exchange("Tidy the documentation").user("Go on.").call("Bash", "a stale anchor", command="ls")
    )
    save(docs.write("docs/index.md", "# Shop").reply("Tidied."), tmp_path, "tidy", 8)
    save(Talk().exchange("請求書の丸め誤差を直して"), tmp_path, "rounding", 12, "/srv/billing")
    return tmp_path


@asynccontextmanager
async def browsing(folder, size=(140, 44), until="Tidy the documentation"):
    open_options = OpenOptions(folder, judging=Judging("text"))
    async with running(Browser(folder, open_options), size) as user:
        await user.waits_for(until)
        await user.waits_until(lambda: user.app.screen._listing.is_settled)
        await user.pilot.pause()
        yield user


def current(user):
    return next(row for row in user.rows if row.startswith("▶"))


def listed(user):
    top = next(y for y, row in enumerate(user.rows) if "sorted by" in row)
    bottom = next(y for y, row in enumerate(user.rows) if "╭" in row and y > top)
    rows = [row.rstrip() for row in user.rows[top + 1 : bottom] if row.strip()]
    return [row for row in rows if "Passed over" not in row]


@pytest.mark.parametrize("size", [(80, 24), (140, 44)])
async def test_rows_tell_what_went_wrong_and_line_up(folder, size):
    async with browsing(folder, size) as user:
        rounding, _, incident = rows = listed(user)
        assert "請求書" in rounding
        assert "billing" in rounding
        assert incident.split()[-4:] == ["┊1", "1", "!1", "✗1"]
        assert (
            len({cell_len(re.split("  (?:billing|shop) ", row.replace("… ", "  "))[0]) for row in rows}) == 1
        )


async def test_the_worst_comes_first_and_its_preview_gives_the_answer(folder):
    async with browsing(folder) as user:
        await user.press("s")
        assert "Never use a global lock" in current(user)
        for fact in (
            "✗ no-lock broken at turn 5",
            "last  Fix the race.",
            "incident-1234",
            "checkout/cart.py",
        ):
            assert fact in user.sees


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("tdy doc", "Tidy"),
        ("billing", "請求書"),
        ("incident-12", "Never use"),
        ("file:*.md", "turn 3  Tidy"),
        ("on:2026-05-04", "turns 1-6  Never use"),
        ("on:2026-05-04 file:cart.py", "turn 5  Never use"),
    ],
)
async def test_the_filter_leaves_one_session(folder, typed, shown):
    async with browsing(folder) as user:
        await user.press("/")
        await user.type(typed)
        [row] = listed(user)
        assert shown in row
        await user.press("escape")
        assert len(listed(user)) == 3
        assert shown.split()[-1] in current(user)


async def test_a_half_typed_date_is_explained_and_hides_nothing(folder):
    async with browsing(folder) as user:
        await user.press("/", *"on:20")
        assert "on: takes today, yesterday" in user.sees
        assert len(listed(user)) == 3


async def test_a_file_leads_to_the_turn_that_edited_it_and_q_comes_back(folder):
    async with browsing(folder) as user:
        await user.press("/", *"file:*.md", "enter")
        await user.waits_for("▶3 Write")
        await user.press("q")
        assert "Tidy" in current(user)


async def test_a_phrase_is_found_in_tool_output_and_opens_at_its_turn(folder):
    async with browsing(folder) as user:
        await user.press("f", *'"tale anch"', "enter")
        await user.waits_for("1 match · 1 of 3 sessions")
        await user.press("down")
        assert "a stale anchor" in current(user)
        await user.press("enter")
        await user.waits_for("tool result, line 5: a stale anchor")


async def test_words_rank_the_sessions_and_each_opens_at_its_best_passage(folder):
    talk = Talk().exchange("Plan the menu").exchange("Why are the anchors so stale?")
    save(talk, folder, "menu", 1)
    async with browsing(folder) as user:
        await user.press("f", *"stale anchor", "enter")
        for part in ("2 of 4 sessions", "a stale anchor", "anchors so stale", "╭"):
            await user.waits_for(part)
        shown = ("Plan the menu", "anchors so stale", "Tidy the", "a stale anchor")
        assert all(text in row for text, row in zip(shown, listed(user), strict=True))
        await user.press("enter")
        await user.waits_for("prompt, line 3: Why are the anchors")
        await user.press("q", "f", *"anchor by:me", "enter")
        assert not isinstance(user.app.screen, Browser)
        await user.press("backspace", "backspace", *"tool", "enter")
        await user.waits_for("anchor by:tool · 1 of 4 sessions")
        await user.press("escape")
        assert "sorted by recent" in user.sees


async def test_lost_and_broken_take_room_only_beside_a_ledger(folder):
    async with browsing(folder, (160, 30)) as user:
        assert "lost broken" in user.sees
        await user.press("/", *"tidy")
        assert "lost broken" not in user.sees


async def test_a_filter_that_finds_nothing_goes_on_to_the_text(folder):
    async with browsing(folder) as user:
        await user.press("/", *"anchor")
        assert "Enter searches the text of all sessions" in user.sees
        await user.press("enter")
        await user.waits_for("a stale anchor")
        await user.press("escape")
        assert len(listed(user)) == 3


async def test_new_and_grown_sessions_show_while_the_cursor_stays(folder):
    async with browsing(folder) as user:
        await user.press("down")
        talk = Talk().exchange("SearchPlan the release")
        save(talk, folder, "release", 20)
        await user.waits_for("SearchPlan the release")
        save(talk.compact("We planned.").exchange("Ship it"), folder, "release", 21)
        (folder / "shop" / "incident.jsonl").unlink()
        save(Talk().exchange("One more"), folder, "more", 22)
        await user.waits_for("One more")
        await user.waits_for("┊1")
        assert "Never use" not in user.sees
        assert "Tidy" in current(user)


async def test_one_key_copies_the_resume_command(folder):
    async with browsing(folder) as user:
        await user.press("Y")
        assert user.app.clipboard == "cd /srv/billing && claude --resume rounding-1234"
        await user.waits_for(user.app.clipboard)


async def test_an_unreadable_file_says_why(folder):
    (folder / "torn.jsonl.gz").write_bytes(b"\x1f\x8b not what it says")
    async with browsing(folder) as user:
        assert "unreadable torn.jsonl.gz" in current(user)
        assert "It cannot be read: " in user.sees
        await user.press("enter")
        assert isinstance(user.app.screen, Browser)


async def test_a_title_is_never_obeyed(tmp_path):
    save(Talk().exchange("[/x] [@click=app.quit]go \x1b[2J"), tmp_path, "odd", 4)
    async with browsing(tmp_path, until="[/x] [@click=app.quit]go ␛[2J") as user:
        assert "\x1b" not in user.sees


async def test_with_nothing_found_it_says_where_it_looked_and_offers_the_demo():
    async with browsing(None, (80, 24), until="No sessions found") as user:
        assert "~/.claude/projects" in user.sees
        await user.press("enter", "Y", "s", "space", "/", "d")
        await user.waits_for("broken at turn")


def listing_of(*summaries):
    listing = SessionListing(
        Survey([Session(summary.path, -age) for age, summary in enumerate(summaries)], Counter())
    )
    for summary in summaries:
        listing.learn(summary)
    return listing


def test_forks_and_subagents_stand_under_their_parent(tmp_path):
    helpers = tuple(Subagent(f"agent-{n}", "", 1) for n in range(6))
    listing = listing_of(
        Summary(tmp_path / "fork", parent="p"),
        Summary(tmp_path / "other"),
        Summary(tmp_path / "parent", session_id="p", subagents=helpers),
    )
    rows = [
        (row.depth, row.more or (row.subagent.id if row.subagent else row.title)) for row in listing.rows()
    ]
    children = [(1, name) for name in ("agent-0", "agent-1", "agent-2", "3 more subagents", "fork")]
    assert rows == [(0, "parent"), *children, (0, "other")]
    listing.unfolded.add(tmp_path / "parent")
    assert sum(bool(row.subagent) for row in listing.rows()) == 6


def test_continuations_stand_together_where_the_costliest_would(tmp_path):
    def costing(name, dollars, day, **more):
        return Summary(tmp_path / name, times=(day,), spend=Spend(known_cost=dollars), **more)

    listing = listing_of(
        costing("cheap", 1, 4),
        costing("second", 9, 3, lineage=("p",)),
        costing("other", 5, 2),
        costing("first", 2, 1, session_id="p"),
    )
    listing.order = "cost"
    assert [f"{row.relation} {row.title}".strip() for row in listing.rows()] == [
        "first", "continued second", "other", "cheap"
    ]  # fmt: skip


def test_sparklines_share_a_scale_that_one_huge_session_does_not_set(tmp_path):
    peaks = [10_000, 900_000, *[100_000] * 18]
    listing = listing_of(*(Summary(tmp_path / str(n), curve=(peak,)) for n, peak in enumerate(peaks)))
    painter = RowPainter(160, DARK, frozenset(), listing.usual_peak(), (), None)
    rows = [painter.row(row, False).plain for row in listing.rows()]
    assert all(bar in row for bar, row in zip("▁█▆", rows, strict=False))


@pytest.mark.parametrize(
    ("known", "unknown", "shown"), [(4.5, 0, "$4.50"), (1234.5, 0, "$1234"), (3.9, 1, "$3+"), (0, 1, "?")]
)
def test_a_row_shows_the_cost_and_what_of_it_is_unknown(known, unknown, shown, tmp_path):
    spend = Spend(known_cost=known, unknown=unknown)
    (row,) = listing_of(Summary(tmp_path / "a", spend=spend, branch="feature/quicker-checkout")).rows()
    cells = RowPainter(120, DARK, frozenset({"lost", "broken"}), 0, (), None).row(row, False).plain.split()
    assert (cells[1], cells[-1]) == ("…/quicker-che…", shown)


def test_sessions_that_name_each_other_as_parent_both_show(tmp_path):
    listing = listing_of(
        Summary(tmp_path / "a", session_id="a", parent="b"),
        Summary(tmp_path / "b", session_id="b", parent="a"),
    )
    assert sorted(row.title for row in listing.rows()) == ["a", "b"]


def test_the_current_project_comes_before_newer_sessions(tmp_path):
    listing = SessionListing(
        Survey([Session(tmp_path / "new", 9), Session(tmp_path / "mine", 1, is_current=True)], Counter())
    )
    assert [row.title for row in listing.rows()] == ["mine", "new"]


def test_a_round_reads_only_what_has_changed(folder):
    watcher, stop = Watcher(folder, OpenOptions()), Event()
    assert len(list(watcher.poll(stop))) == 3
    assert list(watcher.poll(stop)) == []
    grown = save(Talk().exchange("One").exchange("Two"), folder, "rounding", 13)
    _, summary = watcher.poll(stop)
    assert (summary.path, summary.turns) == (grown, 2)


@pytest.mark.parametrize(
    ("word", "marked"),
    [("PAY", "pay"), ("pymnt", "pymnt"), ("hps", ""), ("htps", "Htps"), ("ardn", ""), ("(", "")],
)
def test_a_word_matches_whole_or_as_an_abbreviation(word, marked):
    text = "Harden the payment service"
    assert "".join(text[at] for at in fuzzy_find(word, text)) == marked


async def test_the_browser_says_what_it_passed_over(folder):
    (folder / "package.json").write_text('{"name": "shop"}')
    async with browsing(folder) as user:
        await user.waits_for("Passed over 2 files (1 in no known format, 1 not named like a transcript).")
        (folder / "node_modules").mkdir()
        await user.waits_for("and 1 folder (of git, packages or caches).")
