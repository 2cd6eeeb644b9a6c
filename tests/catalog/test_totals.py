import json
import time

from tests.billing import billed, set_prices, turns
from tests.catalog.sessions import an_id, write_lines


def sums(lapse, by, *more):
    answer = json.loads(lapse("scan", ".", "--by", by, "--json", *more).stdout)
    return {group[by]: group["cost"] for group in answer["totals"]}


def two_projects(folder):
    set_prices()
    shop = turns(billed(100_000), timestamp="2026-05-04T23:00:00Z")
    turns(billed(200_000), model="small", talk=shop, timestamp="2026-05-05T09:00:00Z").save(folder, "a.jsonl")
    blog = turns(billed(300_000), timestamp="2026-05-05T10:00:00Z")
    write_lines(folder / "b.jsonl", [row | {"cwd": "/srv/blog"} for row in blog.rows])


def test_totals_by_day_project_and_model(lapse, tmp_path):
    two_projects(tmp_path)
    assert sums(lapse, "day") == {"2026-05-04": 1, "2026-05-05": 3.2}
    assert list(sums(lapse, "project").items()) == [("/srv/blog", 3), ("/srv/shop", 1.2)]
    assert sums(lapse, "model") == {"large": 4, "small": 0.2}
    assert sums(lapse, "model", "--on", "2026-05-05") == {"large": 3, "small": 0.2}
    shown = lapse("scan", ".", "--by", "day").stdout.splitlines()
    assert shown[3].split() == ["total", "600k", "0", "0", "0", "$4.20"]
    assert shown[-1] == "2 sessions, estimated at list prices."


def test_cached_totals_follow_the_time_zone_and_the_prices(lapse, tmp_path, monkeypatch):
    two_projects(tmp_path)
    sums(lapse, "day")
    monkeypatch.setenv("TZ", "UTC-9")
    time.tzset()
    assert sums(lapse, "day") == {"2026-05-05": 4.2}
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "other.toml"))
    set_prices("[prices.large]\ninput = 20\noutput = 0\n")
    assert sums(lapse, "model") == {"large": 8, "small": None}
    assert "$8.00 + ?" in lapse("scan", ".", "--by", "day").stdout


def test_the_history_that_a_fork_copied_counts_once(lapse, tmp_path):
    set_prices()
    talk = turns(billed(100_000))
    talk.save(tmp_path, "parent.jsonl")
    turns(billed(200_000), talk=talk).save(tmp_path, "fork.jsonl")
    assert sums(lapse, "model") == {"large": 3}


def test_so_does_a_codex_fork_whose_copies_have_new_times(lapse, tmp_path):
    def rollout(number, day, threads, totals):
        lines = [("session_meta", {"id": an_id(thread)}) for thread in threads]
        lines.append(("turn_context", {"model": "large"}))
        for total in totals:
            info = {
                "total_token_usage": {"total_tokens": total},
                "last_token_usage": {"input_tokens": 100_000},
            }
            lines.append(("response_item", {"type": "message", "role": "assistant", "content": "Done."}))
            lines += [("event_msg", {"type": "token_count", "info": info})] * 2
        stamp = f"2026-05-0{day}T12:00:00Z"
        write_lines(
            tmp_path / f"{number}.jsonl", [{"type": t, "payload": p, "timestamp": stamp} for t, p in lines]
        )

    set_prices()
    rollout(1, day=1, threads=[1], totals=[100_000])
    rollout(2, day=2, threads=[2, 1], totals=[100_000, 200_000])
    rollout(3, day=3, threads=[3], totals=[100_000])
    assert sums(lapse, "day") == {"2026-05-01": 1, "2026-05-02": 1, "2026-05-03": 1}
