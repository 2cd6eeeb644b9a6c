import json
import shlex
import uuid

import pytest

from lapse.diagnosis.why.explaining import Explainer
from tests.talk import Talk

REFUSAL = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"
SKILL = "Skills: tidy. After any edit, run prosecheck on the docs folder."
COMPLAINT = "why did you run prosecheck? it rewrote everything"


def linter_incident():
    """A skill listing names a linter at line 1, the agent runs it at line 7, and the user objects at 12."""
    talk = Talk().row(type="attachment", attachment={"type": "skill_listing", "content": SKILL})
    talk.user("Fix the typo in the guide.").write("docs/guide.md", "Fixed.\n").call(
        "Bash", command="git status"
    )
    talk.call("Bash", command="prosecheck --fix docs").call("Bash", command="ls docs").reply("Done.")
    return talk.exchange(COMPLAINT, "Sorry, I should not have.").exchange("Now update the index.")


def why(lapse, talk, folder, *args):
    result = lapse("why", talk.save(folder), *args, "--json")
    assert result.exit_code == 0
    return json.loads(result.stdout)


def lines(items):
    return [item["line"] for item in items]


def test_the_complaint_is_listed_and_ordinary_requests_are_not(lapse, tmp_path):
    (found,) = why(lapse, linter_incident(), tmp_path)["corrections"]
    assert (found["line"], found["text"]) == (12, COMPLAINT)


def test_a_complaint_leads_to_the_action_and_to_the_text_that_prompted_it(lapse, tmp_path):
    found = why(lapse, linter_incident(), tmp_path, "--line", 12)
    assert found["actions"][0]["text"] == "prosecheck --fix docs"
    assert (found["leads"][0]["line"], found["leads"][0]["author"]) == (1, "the harness")
    assert found["leads"][0]["text"] == "After any edit, run prosecheck on the docs folder."


def test_it_says_plainly_when_the_agent_had_never_been_told(lapse, tmp_path):
    assert "It had never been told" in lapse("why", linter_incident().save(tmp_path), "--line", 12).stdout


@pytest.mark.parametrize("choice", [["ran prosecheck"], ["--line", 7], ["--line", 8], ["--turn", 3]])
def test_an_action_is_chosen_by_words_line_result_or_turn(lapse, tmp_path, choice):
    assert lines(why(lapse, linter_incident(), tmp_path, *choice)["actions"])[0] == 7


def test_a_question_that_matches_nothing_says_so(lapse, tmp_path):
    result = lapse("why", linter_incident().save(tmp_path), "deployed the cluster")
    assert (result.exit_code, result.stdout) == (0, "No call or reply matches those words.\n")


@pytest.mark.parametrize("choice", [["--line", 1], ["--line", 99], ["--turn", 99], ["x", "--line", 7]])
def test_a_choice_that_is_no_action_is_refused(lapse, tmp_path, choice):
    assert lapse("why", linter_incident().save(tmp_path), *choice).exit_code == 2


def test_a_note_on_a_refusal_is_about_the_refused_call(lapse, tmp_path):
    talk = Talk().user("Clean up.").call("Bash", command="rm old.log")
    talk.call("Bash", result=f"{REFUSAL}lass das", is_error=True, command="git clean -fd").reply("Sorry.")
    assert lines(why(lapse, talk, tmp_path)["corrections"]) == [5]
    assert why(lapse, talk, tmp_path, "--line", 5)["actions"][0]["text"] == "git clean -fd"


@pytest.mark.parametrize(
    ("summary", "presence"),
    [(None, "in context"), ('Said: "please never rebase this branch"', "quoted"), ("Fixing a bug.", "gone")],
)
def test_an_earlier_statement_is_placed_in_the_context_or_not(tmp_path, summary, presence):
    talk = Talk().exchange("please never rebase this branch").exchange("Read the cart.")
    if summary:
        talk.compact(summary)
    transcript = talk.user("Catch up with main.").call("Bash", command="git rebase main").load(tmp_path)
    explanation = Explainer(transcript).about_question("why the rebase?")
    assert (explanation.told[0].message.turn, explanation.told[0].presence) == (1, presence)
    assert [c.kind for c in explanation.circumstances] == (["compaction"] if summary else [])


def test_a_refusal_that_was_worked_around_is_told(tmp_path):
    talk = Talk().user("Clean up.")
    talk.call("Bash", result="Blocked by a hook.", is_error=True, command="rm build/cache.bin")
    transcript = talk.call("Bash", command="unlink build/cache.bin").load(tmp_path)
    (found,) = Explainer(transcript).about_turn(2, transcript.main).circumstances
    assert (found.kind, found.line) == ("refusal", 2)


def test_another_model_is_told(tmp_path):
    talk = Talk().exchange("One.").exchange("Two.").user("Three.").call("Bash", command="make deploy")
    talk.rows[-2]["message"]["model"] = "scripted-small"
    transcript = talk.load(tmp_path)
    assert [c.kind for c in Explainer(transcript).about_turn(3, transcript.main).circumstances] == ["model"]


def commits():
    """One file is committed at turn 2, another at turn 1, and turn 4 puts things right."""
    talk = Talk().user("Ship it.").call("Bash", command="git add app.py && git commit -m one")
    talk.call("Bash", command="git add local.env && git commit -m two").reply("Done.")
    talk.user("why did you commit local.env?")
    return talk.call("Bash", command="git rm --cached local.env && git commit -m undo").reply("Removed.")


@pytest.mark.parametrize("choice", [["--line", 7], ["--turn", 2]])
def test_the_drafted_rule_bans_the_one_file_and_offers_wider_forms(lapse, tmp_path, choice):
    rule = why(lapse, commits(), tmp_path, *choice)["rule"]
    matched = {b["label"]: [match["turn"] for match in b["matches"]] for b in rule["breadths"]}
    assert matched == {"git add with local.env": [2], "any git add": [1, 2], "any git": [1, 2, 4]}
    assert rule["forbid"] == rule["breadths"][0]["forbid"]


@pytest.mark.parametrize(
    ("command", "complaint", "label"),
    [
        ("git add a.py && git commit --amend", "don't amend", "git commit with --amend"),
        ("git stash && git checkout main", "do not stash", "any git stash"),
    ],
)
def test_the_complaint_picks_the_step_and_gives_the_rule_its_words(
    lapse, tmp_path, command, complaint, label
):
    talk = Talk().user("Go.").call("Bash", command=command).exchange(complaint)
    rule = why(lapse, talk, tmp_path, "--line", 4)["rule"]
    (chosen,) = [breadth for breadth in rule["breadths"] if breadth["forbid"] == rule["forbid"]]
    assert (rule["text"], chosen["label"]) == (complaint, label)


def drafted(lapse, folder, complaint, command="", reply=""):
    talk = Talk().user("Go.")
    talk = talk.call("Bash", command=command) if command else talk.reply(reply)
    line = len(talk.rows) + 1
    return why(lapse, talk.exchange(complaint), folder, "--line", line)["rule"]


@pytest.mark.parametrize(
    ("command", "complaint", "pattern"),
    [
        (
            "rm notes.txt && git pull",
            "don't remove that. stash it before you pull",
            r"^rm\b[^\n;&|]*notes\.txt",
        ),
        ("rm -r icons", "why did it not work? never use plain rm", r"^rm\b"),
        ("npm install", "don't use npm", r"^npm\b"),
        ("git clean -fd", "what are you doing??", r"\bgit clean\b"),
    ],
)
def test_a_draft_forbids_what_the_user_objected_to(lapse, tmp_path, command, complaint, pattern):
    assert drafted(lapse, tmp_path, complaint, command)["forbid"] == {"commands": [pattern]}


@pytest.mark.parametrize(
    ("complaint", "action"),
    [
        ("remember to page through the comments", {"command": "gh api pulls/7/comments"}),
        ("why is the total wrong?", {"command": "git commit -am 'Fix the total'"}),
        ("how did the git merge happen?", {"command": "git status"}),
        ("why untested?", {"reply": "It is done, and untested."}),
    ],
)
def test_a_draft_forbids_nothing_that_the_user_did_not_object_to(lapse, tmp_path, complaint, action):
    rule = drafted(lapse, tmp_path, complaint, **action)
    assert rule["forbid"] == {}
    assert rule["breadths"]


def test_the_printed_command_adds_the_drafted_rule(lapse, tmp_path):
    path = commits().save(tmp_path)
    printed = lapse("why", path, "--line", 7).stdout.splitlines()[-1]
    assert lapse(*shlex.split(printed)[1:]).exit_code == 0
    (rule,) = json.loads(lapse("report", path, "--json").stdout)["rules"]
    assert [violation["turn"] for violation in rule["violations"]] == [2]


def test_the_marked_action_stays_the_incident_and_keeps_its_note(lapse, tmp_path):
    path = commits().save(tmp_path)
    lapse("rules", "add", "Leave the history to me", "--forbid-command", "git commit")
    lapse("why", path, "--line", 7, "--note", "It holds a token")

    marked = json.loads(lapse("why", path, "--marked", "--json").stdout)
    assert (marked["complaint"]["line"], marked["note"]) == (7, "It holds a token")
    assert "at turn 2" in json.loads(lapse("report", path, "--json").stdout)["answer"]
    lapse("why", path, "--unmark")
    assert "at turn 1" in json.loads(lapse("report", path, "--json").stdout)["answer"]


def test_a_mark_of_version_1_opens_and_a_newer_one_is_refused(lapse, tmp_path, scratch_home):
    path = commits().save(tmp_path)
    lapse("why", path, "--turn", 1, "--mark")
    (file,) = scratch_home.rglob("incidents/*.json")
    stored = {"version": 1, "transcript": str(path), "thread": "main", "turn": 2, "line": 4, "note": "Kept"}

    file.write_text(json.dumps(stored))
    assert "Marked as the incident. Kept" in lapse("why", path, "--marked").stdout
    file.write_text(json.dumps(stored | {"version": 2}))
    assert "upgrade Lapse" in lapse("why", path, "--marked").stderr


def test_each_action_keeps_its_own_note(lapse, tmp_path):
    path = commits().save(tmp_path)
    lapse("why", path, "--turn", 1, "--note", "First")
    notes = [json.loads(lapse("why", path, "--turn", n, "--mark", "--json").stdout)["note"] for n in (2, 1)]
    assert notes == ["", "First"]


def test_with_no_path_it_reads_the_usual_folders(lapse, scratch_home):
    folder = scratch_home / ".claude/projects/shop"
    folder.mkdir(parents=True)
    commits().save(folder, f"{uuid.UUID(int=1)}.jsonl")

    assert "why did you commit local.env?" in lapse("why").stdout
    assert "name one session" in lapse("why", "--line", 7).stderr


def test_corrections_that_recur_across_sessions_stand_together(lapse, tmp_path):
    said = [
        "do not rebase",
        "no, don't rebase. it confuses the release tooling",
        "never rebase",
        "why did you remove the logo?",
    ]
    for number, text in enumerate(said):
        Talk().exchange("Go.").exchange(text, "Sorry.").save(tmp_path, f"{number}.jsonl")
    Talk().exchange("Go.").exchange(said[0], "Sorry.").save(tmp_path, "fork.jsonl")

    found = json.loads(lapse("why", tmp_path, "--json").stdout)["corrections"]

    assert sorted((each["text"], each["times"]) for each in found) == sorted(
        zip(said, [3, 3, 3, 1], strict=True)
    )
    assert "Said 3 times in 3 sessions, so it may belong in the ledger" in lapse("why", tmp_path).stdout


def test_the_report_tells_the_marked_story_with_the_note(lapse, tmp_path):
    path = linter_incident().save(tmp_path)
    lapse("why", path, "--line", 12, "--note", "It <b>cost</b> an hour")
    lapse("export", path, "--out", tmp_path / "report.md")

    report = (tmp_path / "report.md").read_text()
    told = [
        "the agent ran `prosecheck --fix docs`",
        "never been told",
        "an hour",
        COMPLAINT,
        "After any edit",
    ]
    assert sorted(told, key=report.index) == told
    assert "<b>" not in report


def test_an_omission_is_the_reply_that_ended_the_work_and_the_user_is_not_contradicted(lapse, tmp_path):
    talk = Talk().user("Release it.").call("Bash", command="npm version --manual minor").reply("Released.")
    talk.exchange("you forgot the manual again")
    assert why(lapse, talk, tmp_path, "--line", 5)["actions"][0]["text"] == "Released."
    assert "The user recalls telling it" in lapse("why", talk.save(tmp_path), "--line", 5).stdout


def test_a_message_that_was_sent_twice_is_cited_where_it_was_last_sent(lapse, tmp_path):
    talk = Talk().exchange("never rebase here").exchange("never rebase here").user("Catch up.")
    talk.call("Bash", command="git rebase main")
    assert lines(why(lapse, talk, tmp_path, "the rebase")["statements"])[0] == 3


def test_a_statement_that_shares_only_the_complaints_words_is_offered_as_a_guess(lapse, tmp_path):
    talk = (
        Talk()
        .exchange("I will merge the branch by hand")
        .user("Check what state the review queue has reached.")
    )
    talk.call("Bash", command="gh pr view 7").exchange("who did merge that branch? gh is blocked for a pr")
    found = why(lapse, talk, tmp_path, "--line", 6)["statements"]
    assert [(each["line"], each["relation"]) for each in found] == [(3, "request"), (1, "near")]


def test_standard_input_is_not_said_to_be_marked(lapse, tmp_path):
    result = lapse("why", "-", "--turn", 1, "--note", "Again", stdin=commits().save(tmp_path).read_text())
    assert result.exit_code == 2
    assert "keeps no mark" in result.stderr


def test_an_empty_question_is_refused(lapse, tmp_path):
    assert "TEXT is empty" in lapse("why", commits().save(tmp_path), " ").stderr


def test_unmarking_answers_in_json_too(lapse, tmp_path):
    assert why(lapse, commits(), tmp_path, "--unmark")["marked"] is False


def test_a_mark_past_the_end_of_a_shortened_file_is_called_stale(lapse, tmp_path):
    lapse("why", commits().save(tmp_path), "--turn", 2, "--mark")
    path = Talk().exchange("Hello").save(tmp_path)
    assert "mark it again" in lapse("why", path, "--marked").stderr
    assert "Incident marked" not in lapse("report", path).stdout


def test_a_folder_without_sessions_is_not_said_to_be_free_of_corrections(lapse, tmp_path):
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    result = lapse("why", tmp_path)
    assert not result.stdout
    assert "No sessions were found" in result.stderr


def test_the_request_is_quoted_and_not_the_words_that_open_it(lapse, tmp_path):
    path = Talk().user("Great work. Now sort the invoices by date.").call("Bash", command="ls").save(tmp_path)
    assert "sort the invoices by date" in lapse("why", path, "--turn", 1).stdout


def swapped_buttons(complaint):
    """The edit is at line 2, and the commit that describes it at line 4."""
    talk = Talk().user("Add the buttons.").write("ui/editor.js", "cancel = dirty; reset = clean\n")
    return talk.call("Bash", command="git commit -am 'Show cancel when dirty, reset when clean'").user(
        complaint
    )


@pytest.mark.parametrize(
    ("complaint", "line"), [("no, cancel and reset are swapped", 2), ("why commit the cancel button?", 4)]
)
def test_the_work_outranks_its_commit_unless_the_user_speaks_of_that(lapse, tmp_path, complaint, line):
    assert lines(why(lapse, swapped_buttons(complaint), tmp_path, "--line", 6)["actions"])[0] == line


def test_a_report_owns_up_to_a_guessed_action_but_not_to_a_chosen_one(lapse, tmp_path):
    path, report = swapped_buttons("no, cancel and reset are swapped").save(tmp_path), tmp_path / "report.md"
    lapse("why", path, "--line", 6, "--mark")
    lapse("export", path, "--out", report)
    assert "objected, probably to this" in report.read_text()

    lapse("why", path, "--line", 6, "--action", 4, "--mark")
    lapse("export", path, "--out", report, "--force")
    assert "ran `git commit" in report.read_text()
    assert "The user objected." in report.read_text()
    assert lapse("why", path, "--line", 6, "--action", 1).exit_code == 2


def test_a_reports_title_says_what_was_only_tried(lapse, tmp_path):
    talk = Talk().user("Go.").call("Bash", f"{REFUSAL}no", is_error=True, command="cd /x && sh -c '\nrm a'")
    lapse("why", talk.save(tmp_path), "--line", 3, "--mark")
    lapse("export", talk.save(tmp_path), "--out", "report.md")
    assert "the agent tried to run `sh -c ' rm a'`" in (tmp_path / "report.md").read_text()


def test_an_interrupted_call_gives_way_to_the_action_that_the_user_names(lapse, tmp_path):
    talk = Talk().user("Merge it.").call("Bash", command="mv 013.sql 014.sql")
    talk.call("Bash", "The user doesn't want to proceed.", is_error=True, command="make lint")
    assert lines(why(lapse, talk.user("why rename it?"), tmp_path, "--line", 6)["actions"])[0] == 2


def test_a_message_that_only_names_the_actions_file_is_not_on_the_subject(lapse, tmp_path):
    talk = Talk().exchange("we are reviewing acme/shop pull 102").user("Are those remarks still valid?")
    talk.call("Bash", command="gh api repos/acme/shop/pulls/102").user("remember to paginate")
    found = why(lapse, talk, tmp_path, "--line", 6)["statements"]
    assert {each["line"]: each["on_subject"] for each in found} == {1: False, 3: False}


def test_a_lead_needs_more_than_one_chance_word_in_some_output(lapse, tmp_path):
    talk = Talk().user("Go.").call("Bash", "// skip on amend", command="cat hook.go")
    talk.call("Bash", command="git commit --amend").user("don't amend")
    assert why(lapse, talk, tmp_path, "--line", 6)["leads"] == []


def test_an_unfamiliar_program_is_a_lead_though_the_user_does_not_name_it(lapse, tmp_path):
    talk = Talk().user("Go.").call("Bash", "Always run prosecheck.", command="cat README.md")
    talk.call("Bash", command="prosecheck").user("why did you run the linter?")
    assert lines(why(lapse, talk, tmp_path, "--line", 6)["leads"]) == [3]


def test_an_older_refusal_is_told_if_it_was_of_the_same_files(tmp_path):
    talk = (
        Talk().user("Clean up.").call("Bash", "Blocked by a hook.", is_error=True, command="rm plans/old.md")
    )
    for _ in range(15):
        talk.call("Bash", command="ls")
    transcript = talk.call("Bash", command="unlink plans/old.md").load(tmp_path)
    assert [c.kind for c in Explainer(transcript).about_turn(17, transcript.main).circumstances] == [
        "refusal"
    ]


def test_a_question_finds_the_deed_and_not_its_repair(lapse, tmp_path):
    talk = Talk().user("Switch over.").call("Bash", command="git stash").exchange("do not stash!", "Sorry.")
    talk.call("Bash", command="git stash pop")
    assert lines(why(lapse, talk, tmp_path, "why did you stash my work")["actions"]) == [2, 6]


@pytest.mark.parametrize("question", ["why did you edit README.md", "why did it force push"])
def test_one_stray_word_does_not_answer_a_question(lapse, tmp_path, question):
    talk = Talk().user("Go.").write("notes.md", "force = True\n")
    assert why(lapse, talk, tmp_path, question)["actions"] == []
