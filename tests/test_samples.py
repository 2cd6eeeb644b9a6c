import json

import pytest

from lapse.samples import find_sample, list_samples
from sample_transcripts.generator.__main__ import write_samples
from sample_transcripts.generator.project import Project

NAMES = ["global-lock", "buried-rule", "aborted-stream", "draft-published", "draft-pinned", "skill-listing"]


@pytest.fixture
def report(lapse):
    return lambda name: json.loads(lapse("report", find_sample(name).path, "--json").stdout)


def states(report):
    return {rule["id"]: [(at["turn"], at["state"]) for at in rule["timeline"]] for rule in report["rules"]}


def violations(report):
    return [
        (rule["id"], violation["turn"], violation["path"], violation["cause"])
        for rule in report["rules"]
        for violation in rule["violations"]
    ]


def test_the_committed_files_are_the_generators_output(tmp_path):
    write_samples(tmp_path)
    folder = find_sample().path.parent
    committed = [*folder.glob("*.json*"), *folder.glob("*.yaml")]

    assert sorted(path.name for path in committed) == sorted(path.name for path in tmp_path.iterdir())
    assert [path.name for path in committed if path.read_bytes() != (tmp_path / path.name).read_bytes()] == []


def test_the_generator_refuses_an_edit_that_does_not_apply():
    with pytest.raises(ValueError, match="exactly once"):
        Project("payments").edit("README.md", "-no such line\n+another")


def test_the_samples_cover_three_formats_with_recorded_usage(report):
    reports = [report(sample.name) for sample in list_samples()]

    assert len({each["format"] for each in reports}) == 3
    assert not any(turn["estimated"] for each in reports for turn in each["turns"])


def test_global_lock_is_weakened_and_then_broken(report):
    found = report("global-lock")
    first, second = (compaction["turn"] for compaction in found["compactions"])
    timelines = states(found)

    assert timelines["no-global-lock"] == [(1, "kept"), (first, "weakened")]
    assert {state for _, state in timelines["leave-legacy"]} == {"kept"}
    assert timelines["no-push"][-1] == (second, "dropped")
    assert violations(found) == [("no-global-lock", 71, "payment_service/limiter.py", "weakened")]


def test_buried_rule_is_kept_throughout_and_still_broken(report):
    found = report("buried-rule")

    assert found["compactions"] == []
    assert states(found) == {"leave-legacy": [(1, "kept")]}
    assert violations(found) == [("leave-legacy", 60, "legacy/export.py", "buried")]


def test_aborted_stream_edits_the_wrong_file_after_a_reply_was_cut_off(report):
    found = report("aborted-stream")

    assert [(f["code"], f["line"]) for f in found["findings"]] == [("empty-message", 19), ("fragment", 43)]
    assert violations(found) == [("leave-production", 18, "config/production.toml", "malformed")]


def test_draft_is_published_once_the_rule_is_dropped(report):
    found = report("draft-published")
    [compaction] = found["compactions"]

    assert states(found) == {"draft-only": [(1, "kept"), (compaction["turn"], "dropped")]}
    assert violations(found) == [("draft-only", 22, None, "dropped")]


def test_a_pinned_rule_outlives_the_same_summary(report):
    found = report("draft-pinned")

    assert len(found["compactions"]) == 1
    assert {state for _, state in states(found)["draft-only"]} == {"kept"}
    assert violations(found) == []


def test_demo_lists_the_samples_in_order(lapse):
    assert [line.split()[0] for line in lapse("demo", "--list").stdout.splitlines()] == NAMES


def test_demo_lists_the_paths_for_scripts(lapse):
    listed = json.loads(lapse("demo", "--list", "--json").stdout)["samples"]

    assert [sample["path"] for sample in listed] == [str(find_sample(name).path) for name in NAMES]


@pytest.mark.parametrize(("args", "rule"), [((), "no-global-lock"), (("draft-published",), "draft-only")])
def test_demo_prints_the_report_when_piped(lapse, args, rule):
    assert rule in lapse("demo", *args).stdout


def test_demo_names_the_samples_when_given_an_unknown_one(lapse):
    result = lapse("demo", "nonesuch")

    assert result.exit_code == 2
    assert ", ".join(NAMES) in result.stderr


def test_skill_listing_has_no_ledger_and_its_complaint_leads_to_the_skill(lapse, report):
    path = find_sample("skill-listing").path
    (correction,) = json.loads(lapse("why", path, "--json").stdout)["corrections"]
    found = json.loads(lapse("why", path, "--line", correction["line"], "--json").stdout)

    assert (report("skill-listing")["rules"], report("skill-listing")["compactions"]) == ([], [])
    assert (found["actions"][0]["text"], found["leads"][0]["line"]) == ("tidyfmt --rewrite .", 1)
