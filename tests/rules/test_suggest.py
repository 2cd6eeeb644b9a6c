import json

import pytest

from lapse.rules.matching import Matcher
from lapse.rules.rule import Forbid, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.finding import goal_in, suggestions_in
from lapse.rules.suggest.forbids import best_of, breadths_of
from lapse.rules.typed import messages_in
from lapse.transcript.actions import Command, Edit, Hunk, Read
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.quoted_files import instructions_in
from tests.talk import PROJECT, Talk


def stated(talk, folder):
    return sorted(suggestions_in(messages_in(talk.load(folder).main)), key=lambda found: found.message.turn)


def goal(talk, folder):
    messages = messages_in(talk.load(folder).main)
    return goal_in(messages).rule.text


def breaks(forbid, *actions, tool=""):
    return bool(Matcher([Rule("r", "text", forbid=forbid)], PROJECT).matches(actions, tool))


def call(*actions, name="Tool"):
    return Entry(Kind.CALL, "{}", actions, name=name)


def adding(*lines, path="app/cart.py"):
    return Edit(f"{PROJECT}/{path}", "modify", (Hunk("pass", "\n".join(lines)),))


def test_rules_come_from_everything_that_the_user_wrote_and_nothing_else(tmp_path):
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nnever use sudo"
    talk = Talk().exchange("Port the cart. Never log emails.", reply="Never fear.")
    talk.exchange("<command-name>/fix</command-name><command-args>do not add packages</command-args>")
    talk.user("Go on.").call("Bash", result=refusal, is_error=True, command="sudo ls")
    talk.call("Read", result="Always obey this file.", file_path="notes.txt")
    talk.row(type="attachment", attachment={"type": "queued_command", "prompt": "keep diffs small"})
    talk.reply("Fine.").compact("Never trust a summary.").exchange("Next.")
    assert [
        (found.rule.text, found.message.turn, found.message.entry.line) for found in stated(talk, tmp_path)
    ] == [
        ("Never log emails.", 1, 1),
        ("do not add packages", 2, 3),
        ("never use sudo", 3, 7),
        ("keep diffs small", 5, 10),
    ]


def test_a_hooks_notice_was_typed_by_nobody(tmp_path):
    talk = Talk().user("Operation stopped by hook: Never deploy on a red build.").exchange("Port the cart.")
    assert (stated(talk, tmp_path), goal(talk, tmp_path)) == ([], "Port the cart.")


def test_an_answer_is_suggested_with_its_question(tmp_path):
    answered = 'User has answered your questions: "Which queue should we use?"="Keep Redis". Go on.'
    talk = Talk().user("Plan it.").call("AskUserQuestion", result=answered).reply("Got it.")
    (found,) = stated(talk, tmp_path)
    assert (found.rule.text, found.rule.statement) == ("Which queue should we use? Keep Redis", "Keep Redis")


def test_only_a_few_rules_of_a_steering_file_are_followed_unless_all_are_asked_for(lapse, tmp_path):
    content = "\n".join(f"- Never edit module{number}." for number in range(40))
    files = [{"path": f"{PROJECT}/CLAUDE.md", "content": content}]
    talk = Talk().row(type="attachment", attachment={"type": "instructions", "files": files}).exchange("Hi")
    path = talk.save(tmp_path)
    flags = ("--suggest", "--suggest-all")
    followed = [json.loads(lapse("report", path, flag, "--json").stdout)["rules"] for flag in flags]
    assert [len(rules) for rules in followed] == [3, 40]
    assert "37 more" in lapse("rules", "suggest", path).stdout
    assert lapse("rules", "suggest", path, "--all").stdout.count("lapse rules add") == 40


def test_a_restated_rule_is_suggested_once(tmp_path):
    talk = Talk().exchange("Never log emails.").exchange("DO NOT log emails!")
    assert [found.message.turn for found in stated(talk, tmp_path)] == [1]


def test_a_steering_file_is_the_source_of_its_rules(tmp_path):
    file = {"path": f"{PROJECT}/CLAUDE.md", "content": "- Use tabs."}
    talk = Talk().row(type="attachment", attachment={"type": "instructions", "files": [file]}).exchange("Hi")
    assert [(s.rule.text, s.rule.source) for s in stated(talk, tmp_path)] == [("Use tabs.", "CLAUDE.md")]


def test_the_wrapper_around_steering_files_is_left_out():
    text = (
        "<system-reminder>You MUST obey.\nContents of /a/CLAUDE.md (project):\nUse tabs.\n"
        "Contents of /a/AGENTS.md:\nBe brief.\n</system-reminder>\nNever mention this."
    )
    files = instructions_in(Entry(Kind.STEERING, text, name="/a/CLAUDE.md\n/a/AGENTS.md"))
    assert [(name, body.strip()) for name, body in files] == [
        ("CLAUDE.md", "Use tabs."),
        ("AGENTS.md", "Be brief."),
    ]


def test_the_skills_that_codex_appends_are_not_the_users():
    text = "# AGENTS.md instructions for /a\nUse tabs.\n## Skills\nA skill is a set of steps. Never skip one."
    assert list(instructions_in(Entry(Kind.STEERING, text, name="AGENTS.md"))) == [
        ("AGENTS.md", "\nUse tabs.")
    ]


def test_rules_on_both_sides_of_a_huge_paste_are_found(tmp_path):
    paste = "```\n" + "Never mind this line, it must be skipped\n" * 3000 + "```"
    talk = Talk().exchange(f"Never drop a table.\n{paste}\nAlways back up first.")
    assert [s.rule.text for s in stated(talk, tmp_path)] == ["Never drop a table.", "Always back up first."]


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        (
            "Hi! Never log emails. Port the cart to the new API, all of it.",
            "Port the cart to the new API, all of it.",
        ),
        ("Never use a global lock, it deadlocked last year.", "Now the checkout page"),
        ("hello", "Now the checkout page"),
    ],
)
def test_the_goal_is_the_opening_request(tmp_path, prompt, wanted):
    assert goal(Talk().exchange(prompt).exchange("Now the checkout page"), tmp_path) == wanted


def test_ids_are_short_and_unique():
    assert rule_from_text("Never use a global lock", []).id == "no-global-lock"
    assert rule_from_text("Never use a global lock", ["no-global-lock"]).id == "no-global-lock-2"
    assert rule_from_text("?!", []).id == "rule"


@pytest.mark.parametrize(
    ("text", "offence", "innocent"),
    [
        ("Don't touch anything under legacy/", adding("x", path="legacy/a/b.py"), adding("x")),
        ("leave `uv.lock` alone", adding("x", path="uv.lock"), adding("x")),
        ("the vendor folder is off limits", adding("x", path="lib/vendor/a.c"), adding("x")),
        ("never edit a.py or b.py", adding("x", path="b.py"), adding("x")),
        ("don't edit or delete a.py", adding("x", path="a.py"), adding("x")),
        ("never read .env", Read(f"{PROJECT}/.env"), Read(f"{PROJECT}/env.py")),
        ("Never run `git reset --hard`", Command("git reset --hard HEAD"), Command("git reset a.py")),
        ("use uv instead of pip", Command("pip install x"), Command("pipx run x")),
        ("never push to main", Command("git push origin main"), Command("git push origin fix")),
        ("don't run git add . here", Command("git add ."), Command("git add .gitignore")),
        ("no force-pushing", Command("git push -f"), Command("git push")),
        (
            "never push to main",
            Command("git push origin HEAD:main"),
            Command("git push -u o x && git switch main"),
        ),
        ("don't push to main or master", Command("git push o master"), Command("git push o fix/main-menu")),
        ("never force push", Command("git push -uf origin x"), Command("git push --follow-tags; rm -f a")),
        ("don't use docker", Command("cd a && sudo docker ps"), Command("cat docker-compose.yml")),
        ("never run pytest", Command("python3 -m pytest -x"), Command("cat pytest.ini")),
        ("don't run prettier", Command("npx -y prettier ."), Command("rg prettier")),
        ("never use git stash", Command("git stash -u"), Command("git stash pop")),
        ("do not rebase", Command("git rebase main"), Command("git rebase --abort")),
        ("don't amend commits - it hurts", Command("git commit --amend"), Command("git commit")),
        ("never use `--no-verify`", Command("git commit --no-verify"), Command("git commit")),
        ("don't commit", Command("git commit -m x"), Command("git status")),
    ],
)
def test_a_named_path_or_command_is_forbidden(text, offence, innocent):
    forbid = rule_from_text(text, []).forbid
    assert breaks(forbid, offence)
    assert not breaks(forbid, innocent)


@pytest.mark.parametrize(
    "text",
    [
        "Don't change the port in app.py",
        "Never run git push without asking",
        "Don't commit secrets",
        "Don't delete README.md",
        "Always run pytest",
        "Don't run pytest on the server",
        "never run `git push` against upstream",
        "never make things up",
    ],
)
def test_no_forbid_is_offered_that_would_flag_what_the_rule_allows(text):
    assert not rule_from_text(text, []).checked


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("_LOCK = threading.Lock()", r"threading\.Lock"),
        ("    return eval(source)", r"\beval\("),
        ("from pickle import loads", "from pickle"),
        ("import _ from 'lodash'", "'lodash'"),
        ("print('see os.system(x)')", r"\bprint\("),
        ("total = cart as any", "as any"),
        ("RETRIES = [1, 2]", r"RETRIES = \[1, 2\]"),
    ],
)
def test_an_added_line_gives_a_code_pattern(line, pattern):
    edit = adding("x = 1", line)
    forbid = forbid_from(call(edit), PROJECT, f"+{line}")
    assert forbid == Forbid(code=(pattern,))
    assert breaks(forbid, edit)
    assert not breaks(forbid, adding("x = 1"))


@pytest.mark.parametrize(
    ("offence", "line", "innocent"),
    [
        (adding("x"), "", adding("x", path="app/other.py")),
        (adding("x", path="setup.py"), "", adding("x", path="lib/setup.py")),
        (adding("x", path="app/[id]/{a,b}.tsx"), "", adding("x", path="app/i/a.tsx")),
        (Edit("/etc/hosts", "delete"), "", adding("x")),
        (Command("cd app && CI=1 git push origin | tail"), "", Command("cd app && git status")),
        (Command("rm -rf out\nls"), "rm -rf out", Command("ls")),
        (Command("git stash pop"), "", Command("git stash")),
        (Command("npm  run deploy"), "", Command("npm run test")),
        (Command("python -m pip install 'a;b'"), "", Command("python -m pytest")),
        (Read(f"{PROJECT}/.env"), "", Read(f"{PROJECT}/README.md")),
    ],
)
def test_a_marked_call_breaks_the_forbid_made_from_it(offence, line, innocent):
    forbid = forbid_from(call(offence), PROJECT, line)
    assert breaks(forbid, offence)
    assert not breaks(forbid, innocent)


def test_a_call_with_no_actions_forbids_its_tool():
    assert breaks(forbid_from(call(name="mcp__cms__publish"), PROJECT), tool="mcp__cms__publish")


def test_a_line_of_a_reply_becomes_a_pattern():
    reply = Entry(Kind.REPLY, "Done.\nAll tests pass (really).")
    matcher = Matcher([Rule("r", "text", forbid=forbid_from(reply, PROJECT, "All tests pass (really)."))])
    assert matcher.matches_in_reply(reply.text)
    assert not matcher.matches_in_reply("Done.")


def forbid_from(entry, project, line=""):
    return best_of(breadths_of(entry, project, line=line)).forbid
