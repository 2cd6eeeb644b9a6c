import json

from lapse.diagnosis.caps import Caps, capped, recommend, what_if
from lapse.diagnosis.growth import filling_at, outlook_at
from lapse.diagnosis.loops import find_loops
from lapse.rules.ledger import ledger_yaml
from tests.talk import NO_LOCK, PROJECT, Talk

LOG = "".join(f"tests/test_cart.py::test_{n:03} PASSED\n" for n in range(399)) + "399 passed"
SOURCE = "\n".join(f"price_{n:03} = lookup({n})" for n in range(600))


def noisy(rounds=3):
    talk = Talk().user(NO_LOCK.text)
    for _ in range(rounds):
        talk.call("Bash", LOG, command="pytest -v").call("Read", SOURCE, file_path=f"{PROJECT}/prices.py")
    return talk


def edit(talk, old, new):
    return talk.call("Edit", file_path=f"{PROJECT}/cart.py", old_string=old, new_string=new)


def test_the_window_is_told_by_tool_and_file_with_the_reads_that_were_wasted(tmp_path):
    filling = filling_at(noisy().reply("Done.").load(tmp_path).main, 7, PROJECT)

    assert {(share.name, share.times) for share in filling.tools} == {("Bash", 3), ("Read", 3)}
    assert [(share.name, share.times) for share in filling.files] == [("prices.py", 3)]
    assert [(share.name, share.times) for share in filling.rereads] == [("prices.py", 2)]


def test_the_turns_left_follow_from_the_growth_and_the_last_automatic_compaction(tmp_path):
    talk = Talk().user("a").reply("1", tokens=9000).compact("So far")
    for tokens in (1000, 2000, 3000):
        talk.user("b").reply("2", tokens=tokens)

    assert outlook_at(talk.load(tmp_path).main, 4) == (1000, 9000, 6)


def test_caps_keep_the_end_of_a_log_and_the_start_of_a_file(tmp_path):
    *_, log, _, source = capped(noisy(1).load(tmp_path).main.final_context, Caps(1, 1))

    assert (log.text, source.text) == (
        "[399 lines left out]\n399 passed",
        "price_000 = lookup(0)\n[599 lines left out]",
    )


def test_caps_lower_the_curve_and_put_off_the_compaction(tmp_path):
    talk = noisy(2).compact("So far")
    for _ in range(12):
        talk.call("Bash", "x" * 6000, command="make docs")
    main = talk.load(tmp_path).main

    estimate = what_if(main, Caps(40, 120))

    assert len(recommend(main)) == 2
    assert estimate.curve[3] < main.turn(4).input_tokens - 9000
    assert (estimate.compaction, estimate.moved_to) == (5, 13)
    assert what_if(main, Caps(1000, 1000)).moved_to == 5


def test_a_failed_fix_that_is_tried_again_is_a_loop_and_its_undoing_is_none(tmp_path):
    def loops(compact):
        talk = Talk().user("Fix it")
        for _ in range(2):
            edit(talk, "total = sum(prices)", "total = round(sum(prices))").call(
                "Bash", "1 failed", command="pytest | tail"
            )
            edit(talk, "total = round(sum(prices))", "total = sum(prices)").call(
                "Bash", "2 failed", command="pytest -q"
            )
            talk = talk.compact("So far") if compact else talk
        return [
            (loop.code, loop.turns, loop.first_in_context)
            for loop in find_loops(talk.load(tmp_path).main, PROJECT)
        ]

    assert loops(compact=False) == [("repeated-fix", (1, 5), True)]
    assert loops(compact=True) == [("repeated-fix", (1, 5), False), ("quick-compactions", (5, 9), None)]


def test_a_command_loops_only_while_it_fails_in_the_same_way(tmp_path):
    def loops(*outputs):
        talk = Talk().user("Build")
        for output in outputs:
            talk.call("Bash", f"Exit code 2\n{output}", is_error=True, command="make")
        return [loop.turns for loop in find_loops(talk.load(tmp_path).main, PROJECT)]

    assert loops("no rule, 0.31s", "no rule, 0.44s", "no rule, 1.02s") == [(1, 2, 3)]
    assert loops("3 errors", "2 errors", "1 error") == []
    assert loops("got 2x3", "got 3x3", "got 3x4") == []


def test_fetching_the_same_output_after_each_clearing_is_a_loop(tmp_path):
    def loops(*outputs, clears=True, work=0):
        talk = Talk().user("Why is the cart empty?")
        for output in outputs:
            talk.call("Read", output, file_path="cart.py")
            if clears:
                cleared = {"compactedToolIds": [f"call_{len(talk.rows) - 1}"]}
                talk.row(type="system", subtype="microcompact_boundary", microcompactMetadata=cleared)
            for step in range(work):
                talk.call("Ls", path=f"{len(talk.rows)}/{step}")
        return [(loop.code, loop.turns) for loop in find_loops(talk.load(tmp_path).main, PROJECT)]

    assert loops("old", "old", "old") == [("repeated-after-loss", (1, 2, 3))]
    assert loops("old", "new", "newer") == []
    assert loops("old", "old", "old", clears=False) == []
    assert loops("old", "old", "old", work=20) == []


def test_a_buried_rule_holds_once_output_is_capped(lapse, tmp_path):
    path = noisy().write("checkout/a.py", "threading.Lock()").save(tmp_path)
    (tmp_path / "lapse.yaml").write_text(ledger_yaml([NO_LOCK]))

    window = json.loads(lapse("window", path, "--turn", 7, "--json").stdout)

    assert window["rules"]["no-lock"] > 20_000
    assert "Capping output helps" in lapse("replay", path, "--agent", "simulated", "--yes").stdout


def test_a_fall_that_the_log_does_not_explain_is_no_growth(tmp_path):
    talk = Talk()
    for tokens in (80_000, 81_000, 50_000, 51_000):
        talk.user("Go on.").reply("Done.", tokens=tokens)
    assert outlook_at(talk.load(tmp_path).main, 4).growth == 1000
