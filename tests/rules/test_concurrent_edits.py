"""Several writers at one ledger or steering file."""

import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pytest
from msgspec.structs import replace

from lapse import files
from lapse.errors import LapseError
from lapse.rules.ledger import load_ledger
from lapse.rules.ledger.editing import add_rule, change_rule, lift_rule
from lapse.rules.pin import pinned_rule_ids, plan_pin
from lapse.rules.rule import Forbid, Rule

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
RULES = [Rule(f"rule-{n}", f"Leave shelf {n} alone") for n in range(8)]


def at_once(action, items):
    ready = Barrier(len(items))

    def run(item):
        ready.wait()
        return action(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(run, items))


def test_commands_at_once_each_add_their_rule_under_an_id_of_its_own(tmp_path):
    texts = [f"Keep every invoice total in whole cents for the shop in zone {n}" for n in range(6)]

    def add(text):
        command = [sys.executable, "-m", "lapse", "rules", "add", text]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode

    assert at_once(add, texts) == [0] * 6
    assert sorted(rule.text for rule in load_ledger(tmp_path / "lapse.yaml").rules) == texts
    assert list(tmp_path.iterdir()) == [tmp_path / "lapse.yaml"]


@pytest.mark.parametrize("name", ["lapse.yaml", "new/DECISIONS.md"])
def test_adds_and_lifts_at_once_all_hold(tmp_path, name):
    path = tmp_path / name

    def add_and_lift(rule):
        add_rule(path, lambda _: rule)
        lift_rule(path, rule.id, NOON)

    at_once(add_and_lift, RULES)

    assert set(load_ledger(path).rules) == {replace(rule, until=NOON) for rule in RULES}
    assert list(path.parent.iterdir()) == [path]


def test_pins_at_once_all_hold_even_through_a_link(tmp_path):
    (tmp_path / "app").mkdir()
    file, link = tmp_path / "AGENTS.md", tmp_path / "app" / "CLAUDE.md"
    link.symlink_to(file)
    pins = [plan_pin(rule, (file, link)[n % 2], None) for n, rule in enumerate(RULES)]

    at_once(lambda pin: pin.apply(), pins)

    assert sorted(pinned_rule_ids(file.read_text())) == [rule.id for rule in RULES]


def test_an_edit_keeps_what_another_writer_changed_in_the_same_rule(tmp_path):
    path = tmp_path / "lapse.yaml"
    seen = add_rule(path, lambda _: RULES[0])
    change_rule(path, seen, replace(seen, forbid=Forbid(paths=("shelf/**",))))
    lift_rule(path, seen.id, NOON)

    change_rule(path, seen, replace(seen, text="Hands off", forbid=Forbid(tools=("restock",))))

    both = Forbid(paths=("shelf/**",), tools=("restock",))
    assert load_ledger(path).rules == (Rule(seen.id, "Hands off", forbid=both, until=NOON),)


def test_a_lock_that_is_never_released_ends_in_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_LOCK_SECONDS", 0.05)
    holder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)

    with pytest.raises(LapseError, match="holds a lock on its folder"):
        add_rule(tmp_path / "lapse.yaml", lambda _: RULES[0])

    os.close(holder)
    assert list(tmp_path.iterdir()) == []
