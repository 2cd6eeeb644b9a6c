from msgspec.structs import replace

from lapse.app.investigation.plot import rule_lanes
from lapse.app.investigation.view import View
from lapse.rules.rule import Rule
from tests.app.driving import investigating
from tests.diagnosis.test_answer import LOCK, as_suggested, objected
from tests.talk import NO_LOCK, Talk, lock_incident

CENTS = Rule("cents", "Store prices in cents")
TABS = Rule("tabs", "Indent with tabs")
LOGO = Rule("logo", "Leave the logo blue")


def test_the_answers_rule_has_a_lane_and_lost_rules_come_before_kept_ones(tmp_path):
    talk = Talk().exchange(f"{CENTS.text}. {TABS.text}. {LOGO.text}. {NO_LOCK.text}.")
    talk.compact(f"{CENTS.text}. {TABS.text}. {NO_LOCK.text}.").user("Fix it").write("checkout/a.py", LOCK)
    view = View(talk.diagnose(tmp_path, CENTS, TABS, LOGO, NO_LOCK))

    assert [lane.label for lane in rule_lanes(view, 2)] == ["no-lock", "+3 rules"]
    assert [lane.label for lane in rule_lanes(view, 4)] == ["no-lock", "logo", "cents", "tabs"]


def test_the_suggestions_of_one_steering_file_share_a_lane(tmp_path):
    rules = [replace(CENTS, source="AGENTS.md"), replace(TABS, source="AGENTS.md"), LOGO]
    diagnosis = Talk().exchange(LOGO.text).diagnose(tmp_path, *rules)

    lanes = rule_lanes(View(as_suggested(diagnosis, asked=False)), 4)

    assert [lane.label for lane in lanes] == ["? AGENTS.md ×2", "? logo"]


async def test_a_broken_rule_is_in_context_and_never_called_kept(tmp_path):
    talk = objected().user("Again").write("checkout/tax.py", LOCK).reply("Done.")
    async with investigating(talk.save(tmp_path), NO_LOCK, size=(80, 24)) as user:
        (lane,) = (row for row in user.rows if row.startswith(" no-lock"))
        assert lane.index("○") < lane.index("✗")
        assert lane.rstrip().endswith("in context")
        assert "1 ○ Write" in user.sees
        await user.press("4")
        assert "in context as of turn 4, 1 violation" in user.sees
        assert "kept" not in user.sees


async def test_with_no_ledger_the_app_opens_on_what_the_compaction_lost(tmp_path):
    async with investigating(lock_incident().save(tmp_path), suggest=None) as user:
        assert user.rows[1].strip() == "· 1 compaction: turn 4 lost 3 of 3 user messages"
        assert "lost, line 1: Never use a global lock in checkout." in user.sees
        for _ in range(2):
            await user.press("S")
            await user.waits_until(lambda: not user.app.screen.state.status)
        assert user.app.screen.state.view.suggested
        assert user.rows[1].strip().startswith("· 1 compaction")


async def test_the_compaction_pane_warns_of_an_invention_and_of_a_lone_quotation(tmp_path):
    talk = Talk().exchange(f"{NO_LOCK.text}.")
    talk.compact(f'Never run the migrations.\nAll user messages:\n- "{NO_LOCK.text}."').exchange("Go on")
    async with investigating(talk.save(tmp_path), NO_LOCK) as user:
        await user.press("3")
        assert "The summary has instructions that no user gave" in user.sees
        assert "It hangs on a quotation alone" in user.sees
