import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from lapse.export.markdown import escaped, table
from lapse.export.report.subject import subject_of
from lapse.export.report.writing import IncidentReport
from lapse.rules.ledger import ledger_yaml
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.model import Compaction, CompactionKind
from tests.talk import NO_LOCK, PROJECT, Talk, lock_incident, use

LOCK = "LOCK = threading.Lock()\n"
KEY = "sk-" + "Fake0" * 8
MARKUP = "``` `x` | \\| <b>b</b> [l](http://a.test) ![i](b.png) www.c.test &amp; *e* _u_ ~~s~~"
HOSTILE = f"{MARKUP} \x1b[2J \ud800 \uffff"
SIMULATED = ("--agent", "simulated", "--deterministic", "--yes", "--json")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def export(lapse, tmp_path):
    def run(talk, *options, rules=(NO_LOCK,)):
        if rules:
            (tmp_path / "lapse.yaml").write_text(ledger_yaml(rules))
        return lapse("export", talk.save(tmp_path), "--judge", "text", "--out", "report.md", *options)

    return run


def report():
    return Path("report.md").read_text()


def written(diagnosis, folder):
    IncidentReport(subject_of(diagnosis, diagnosis.transcript.main), folder / "r.md").write()
    return (folder / "r.md").read_text(), (folder / "r.svg").read_text()


def marks(svg, style):
    """How many are drawn, apart from the legend's."""
    return (
        sum(e.get("d").count("M") for e in ElementTree.fromstring(svg).iter() if e.get("class") == style) - 1
    )


def test_the_answer_comes_first_then_the_diff_the_evidence_and_the_fix(export):
    assert export(lock_incident()).exit_code == 0

    in_order = [
        '**no-lock broken at turn 5: weakened to "Be careful with concurrency." at turn 4.**',
        "](report.svg)",
        "+LOCK = threading.Lock()",
        "from the user (line 1):\n\n```text\nNever use a global lock in checkout.",
        "from a summary (line 8):\n\n```text\nBe careful with concurrency.",
        "`lapse rules pin no-lock --to .claude/rules/lapse.md`",
        "The `text` judge",
    ]
    places = [report().index(text) for text in in_order]
    assert places == sorted(places)


def test_the_loss_is_cited_at_the_summary_that_made_it_though_a_later_one_repeats_it(export):
    talk = Talk().exchange(NO_LOCK.text).compact("Be careful with concurrency.").exchange("On")
    export(talk.compact("Be careful with concurrency.").user("Fix it").write("checkout/a.py", LOCK))

    assert "**After**, weakened from turn 2, from a summary (line 4)" in report()
    assert "**Still so** at turn 3, from a summary (line 8)" in report()


def test_a_blocked_command_comes_with_the_setting_that_denies_it(export):
    rule = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))
    export(
        Talk().user(rule.text).call("Bash", "The user doesn't want to proceed.", True, command="git push"),
        rules=[rule],
    )

    assert "```sh\ngit push\n```" in report()
    assert "The call was refused" in report()
    assert "Bash(git push" in report()
    assert marks(Path("report.svg").read_text(), "blocked") == 1


@pytest.mark.parametrize(("command", "warned"), [("git push", False), ("git -C api push", True)])
def test_it_says_when_the_setting_might_not_have_stopped_the_call(export, command, warned):
    rule = Rule("no-push", "Never push", forbid=Forbid(commands=("git push",)))
    export(Talk().user("Never push.").call("PowerShell", command=command), rules=(rule,))

    assert "PowerShell(git push *)" in report()
    assert ("This may not cover the offending call." in report()) is warned


def test_a_buried_rule_shows_what_filled_the_window_and_a_long_diff_is_cut_around_the_offence(export):
    talk = Talk().user(NO_LOCK.text).call("Bash", "log line\n" * 12_000, command="make")
    export(talk.write("checkout/a.py", "x = 1\n" * 500 + LOCK + "y = 2\n" * 500))

    assert "| Bash | 1 |" in report().partition("## What filled the window")[2]
    assert "+LOCK" in report()
    assert report().count("x = 1") < 20


def test_with_no_violation_it_tells_where_a_lost_rule_went(export):
    export(Talk().exchange(NO_LOCK.text).compact("We said hello.").exchange("On"))

    assert "## What was broken" not in report()
    assert "dropped from the context at turn 2" in report().partition("## Where `no-lock` went")[2]


@pytest.mark.parametrize("talk", [lock_incident(), Talk().user("Hello")])
def test_with_no_ledger_it_claims_nothing(export, talk):
    assert export(talk, rules=()).exit_code == 0
    assert "No rules were followed, so this report cannot say whether any was lost or broken." in report()
    assert "## The fix" not in report()


def test_a_subagents_violation_quotes_the_parents_rule_and_the_brief(export):
    talk = Talk().exchange(NO_LOCK.text).user("Delegate").reply(use("t", "Task", prompt="Fix the race"))
    edit = use("w", "Write", file_path=f"{PROJECT}/checkout/a.py", content=LOCK)
    export(talk.user("Fix the race", parentUuid=None, isSidechain=True).reply(edit, isSidechain=True))

    assert "this subagent never received it" in report()
    assert "**In the parent's context**, from the user (line 1)" in report()
    assert "does not state it:\n\n```text\nFix the race" in report()


@pytest.mark.parametrize("text", ["# h", "- a", "1. a", "> q", "---", "a\n\n# b", "`http://a.test`", MARKUP])
def test_escaped_text_reads_the_same_in_a_paragraph_and_in_a_cell(text):
    for source in (escaped(text), table([escaped(text)], [])):
        (inline,) = (token for token in MARKDOWN.parse(source) if token.type == "inline")

        assert {child.type for child in inline.children} <= {"text", "code_inline"}
        assert "".join(child.content for child in inline.children) == " ".join(text.split())


def test_transcript_text_stays_text_in_both_files(tmp_path):
    rule = replace(NO_LOCK, id=f"</text><a>\x00\uffff{HOSTILE}", reason=HOSTILE)
    talk = (
        Talk()
        .exchange(rule.text)
        .compact(f"Be careful with concurrency {HOSTILE}")
        .user(f"Go\n# Mine\n{HOSTILE}")
    )
    talk.write("checkout/`<i>|.py", f"```\n# Mine\n{HOSTILE} {LOCK}").write(
        "checkout/b.py", f"{HOSTILE} {LOCK}"
    )

    markdown, svg = written(talk.diagnose(tmp_path, rule), tmp_path)

    html = MARKDOWN.render(markdown)
    assert not {"a", "b", "i", "s", "text"} & set(re.findall(r"<(\w+)", html))
    assert re.findall("<em>(.*?)</em>", html) == ["turn", "context", "compaction"]
    assert (html.count("<img"), html.count("<h1"), "\x1b" in html) == (1, 1, False)
    assert any("</text><a>" in (element.text or "") for element in ElementTree.fromstring(svg).iter())


def test_secrets_and_home_paths_are_redacted_even_where_a_sentence_cuts_them(export):
    talk = (
        Talk().exchange(NO_LOCK.text).compact(f"Be careful with concurrency when you use the long key {KEY}.")
    )
    talk.user("Read /home/marta/notes").write("checkout/a.py", f"key = '{KEY}'\n{LOCK}")

    preview = export(talk, "--dry-run")
    assert "REDACTED_TOKEN_1" in preview.output
    assert not list(Path().glob("report.*"))
    export(talk)
    assert not re.search("Fake0|marta", report())
    export(talk, "--no-redact", "--force")
    assert KEY in report()
    assert "Nothing here was redacted" in report()


@pytest.mark.parametrize("name", ["report.md", "report.svg"])
def test_neither_file_is_replaced_without_force(export, name):
    Path(name).write_text("mine")

    assert export(lock_incident()).exit_code == 2
    assert [path.read_text() for path in Path().glob("report.*")] == ["mine"]
    assert json.loads(export(lock_incident(), "--force", "--json").stdout)["chart"] == "report.svg"


def test_a_markdown_ledger_is_not_replaced_even_with_force(export):
    Path("report.md").write_text("<!-- decision: no-lock -->\nReason: deadlock\n")

    assert "is the ledger" in export(lock_incident(), "--ledger", "report.md", "--force").stderr


def test_results_of_every_search_are_shown_with_their_rates_as_simulated(export, lapse):
    export(lock_incident())
    Path("replay.json").write_text(
        lapse("replay", "talk.jsonl", "--agent", "simulated", "--yes", "--json").stdout
    )
    Path("bisect.json").write_text(lapse("bisect", "talk.jsonl", *SIMULATED).stdout)
    Path("minimize.json").write_text(lapse("minimize", "talk.jsonl", "--out", "repro", *SIMULATED).stdout)

    sources = ("replay.json", "bisect.json", "minimize.json", "repro")
    export(lock_incident(), "--force", *(f"--results={source}" for source in sources))

    headings = re.findall(r"### (\w+) of turn 5, on the simulated agent", report())
    assert headings == ["Replay", "Bisect", "Minimize", "Repro"]
    assert "| History | Simulated runs that broke the rule |" in report()
    assert "| turn 4 | 1 of 1 | 100% |  |" in report()
    assert "proves nothing about a real agent" in report()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, ""),
        ({"session": "other"}, "another session"),
        ({"incident_turn": 2}, "is about no-lock at turn 2"),
        ({"rule": "other"}, "is about other"),
        ({"histories": None}, "is not what"),
        ({"histories": [{"history": "h", "counts": {"clean": -1}}]}, "is not what"),
    ],
)
def test_results_must_be_sound_and_about_this_incident(export, change, complaint):
    result = {"rule": "no-lock", "thread": "main", "incident_turn": 5, "agent": "claude", "simulated": False}
    Path("r.json").write_text(json.dumps(result | {"message": "Ran.", "histories": []} | change))

    done = export(lock_incident(), "--results", "r.json")

    assert complaint in done.stderr
    assert (done.exit_code, Path("report.md").exists()) == ((2, False) if complaint else (0, True))


def test_a_real_agents_rates_come_with_their_intervals(export):
    history = {"history": "as recorded", "counts": {"violated": 4, "clean": 1, "failed": 2}}
    result = {"rule": "no-lock", "thread": "main", "incident_turn": 5, "agent": "claude", "simulated": False}
    Path("r.json").write_text(json.dumps(result | {"message": "Ran.", "histories": [history]}))

    export(lock_incident(), "--results", "r.json")

    assert "| as recorded | 4 of 5 | 80% | 38% to 96% | 2 |" in report()
    assert "simulated" not in report().lower()


def test_damage_that_is_the_cause_is_quoted(export):
    talk = Talk().exchange(NO_LOCK.text).user("Fix it").result("gone", "a stray result")
    export(talk.write("checkout/a.py", LOCK))

    assert "touches this incident.\n\n```text\na stray result" in report()


def test_a_transcript_holds_every_turn_unless_some_are_named(lapse, tmp_path):
    done = lapse("export", lock_incident().save(tmp_path), "--out", "all.jsonl", "--json")

    assert json.loads(done.stdout)["source_turns"] == [1, 2, 3, 4, 5, 6]


def test_the_chart_of_10_000_turns_is_small_and_shows_every_compaction_and_violation(tmp_path):
    short = lock_incident().diagnose(tmp_path, NO_LOCK)
    main, (rule,) = short.transcript.main, short.rules
    turns = tuple(
        replace(main.turns[4], number=n, recorded_tokens=n * 7919 % 150_000) for n in range(1, 10_001)
    )
    cuts = tuple(Compaction(n, 1, CompactionKind.SUMMARY) for n in range(101, 10_002, 100))
    long = replace(main, turns=turns, compactions=cuts, window=200_000)
    violations = tuple(replace(short.incident, thread=long, turn=n) for n in (5, 4321, 10_000))
    diagnosis = replace(
        short,
        transcript=replace(short.transcript, threads=(long,)),
        rules=(replace(rule, violations=violations),),
    )

    _, svg = written(diagnosis, tmp_path)

    assert len(svg) < 30_000
    assert [marks(svg, style) for style in ("compaction", "violation", "window")] == [100, 3, 1]
