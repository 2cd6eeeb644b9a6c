import json

import pytest

from lapse.transcript.actions import Command
from lapse.transcript.entry import Kind
from lapse.transcript.loading import load
from tests.talk import texts

OWN, PARENT = "00000000-0000-4000-8000-000000000002", "00000000-0000-4000-8000-000000000001"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch\n"


def message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


class Rollout:
    def __init__(self, thread=OWN, **header):
        self.thread, self.lines, self.spent = thread, [], 0
        self.add("session_meta", id=thread, cwd="/srv/shop", **header)

    def add(self, sort, /, **payload):
        self.lines.append({"ordinal": len(self.lines), "type": sort, "payload": payload})
        return self

    def say(self, role, text):
        return self.add("response_item", **message(role, text))

    def bill(self, tokens):
        self.spent += tokens
        usage = {
            "last_token_usage": {"input_tokens": tokens},
            "total_token_usage": {"total_tokens": self.spent},
        }
        return self.add("event_msg", type="token_count", info=usage | {"model_context_window": 9000})

    def exchange(self, prompt, tokens=100):
        return (
            self.add("event_msg", type="task_started")
            .say("user", prompt)
            .say("assistant", "Done.")
            .bill(tokens)
        )

    def script(self, source):
        return self.add("response_item", type="custom_tool_call", name="exec", call_id="c", input=source)

    def save(self, folder):
        path = folder / f"rollout-2026-05-04-{self.thread}.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in self.lines))
        return path

    def load(self, folder):
        return load(self.save(folder))


def test_repeated_counts_bill_one_turn(tmp_path):
    rollout = Rollout().exchange("First", 100).say("user", "Second").say("assistant", "Two")
    rollout.lines.append(rollout.lines[4])

    main = rollout.bill(180).load(tmp_path).main

    assert ([turn.input_tokens for turn in main.turns], main.window) == ([100, 180], 9000)


def test_every_message_that_was_typed_while_a_tool_ran_is_mid_turn(tmp_path):
    rollout = Rollout().add("event_msg", type="task_started").say("user", "Build it").script("make()")
    rollout.add("response_item", type="custom_tool_call_output", call_id="c", output="built")
    rollout.say("user", "No cache").say("developer", "A hook's note").say("user", "And no logs")
    rollout.say("assistant", "Done.").exchange("Now test it")

    prompts = [entry for _, entry in rollout.load(tmp_path).main.entries() if entry.kind is Kind.PROMPT]

    assert [prompt.mid_turn for prompt in prompts] == [False, True, True, False]


def test_the_summarisers_request_is_no_turn_and_kept_prompts_keep_their_line(tmp_path):
    rollout = (
        Rollout().exchange("Rule").add("event_msg", type="task_started").say("assistant", "So far").bill(900)
    )
    history = [message("user", "Rule"), message("user", "Recap: So far")]
    rollout.add("compacted", message="Recap: So far", replacement_history=history).exchange("Next", 70)

    main = rollout.load(tmp_path).main

    assert [turn.input_tokens for turn in main.turns] == [100, 70]
    assert [(e.kind, e.line) for e in main.turn(2).context] == [("prompt", 3), ("summary", 9), ("prompt", 11)]
    assert [(c.turn, c.kind) for c in main.compactions] == [(2, "summary")]


def test_a_remote_summary_is_opaque_even_if_a_redactor_removed_it(tmp_path):
    for items in ([{"type": "compaction", "encrypted_content": "x"}], []):
        rollout = Rollout().exchange("Rule").add("compacted", message="", replacement_history=items)

        assert [entry.opaque for entry in rollout.exchange("Next").load(tmp_path).main.turn(2).context] == [
            True,
            False,
        ]


def test_an_old_compaction_keeps_the_instructions_and_the_newest_prompts_within_a_budget(tmp_path):
    rollout = Rollout().say("user", "# AGENTS.md instructions\nUse cents.").exchange("Oldest")
    rollout.exchange("a" * 50_000 + "b" * 50_000).exchange("Newest").add("compacted", message="Recap")

    steering, cut, newest, summary, _ = rollout.exchange("Next").load(tmp_path).main.turn(4).context

    assert (steering.kind, newest.text, summary.text) == (Kind.STEERING, "Newest", "Recap")
    assert "a…5002 tokens truncated…b" in cut.text


def test_code_mode_yields_the_commands_and_edits_inside_the_script(tmp_path):
    source = f"const p = {json.dumps(PATCH)};\nawait tools.apply_patch(p);\n"
    source += "await tools.exec_command({cmd: 'make'});"

    (call,) = Rollout().say("user", "Go").script(source).load(tmp_path).main.turn(1).entries
    edit, command = call.actions

    assert (edit.path, edit.added_lines(), command) == ("a.py", ["new"], Command("make"))


@pytest.mark.parametrize(
    ("source", "commands"),
    [
        ("let cmd = 'ls'; tools.shell({cmd}); cmd = 'git push'; tools.shell({cmd})", ["ls", "git push"]),
        ("let cmd = 'git push'; cmd = build(); tools.shell({cmd})", []),
        ("const cmd = 'ls'; if (cmd === other) tools.shell({cmd})", ["ls"]),
        ("const run = () => tools.shell({cmd}); const cmd = 'ls'; run()", ["ls"]),
        ("tools.shell({workdir: root(), cmd: 'git push'})", ["git push"]),
        ("tools.shell(build()); log({cmd: 'git push'})", []),
        ("/* It's time. */ tools.shell({cmd: 'git push'}) /* tools.shell({cmd: 'ls'}) */", ["git push"]),
    ],
)
def test_a_script_yields_just_the_commands_that_it_spells_out(tmp_path, source, commands):
    (call,) = Rollout().say("user", "Go").script(source).load(tmp_path).main.turn(1).entries

    assert [action.text for action in call.actions] == commands


def test_an_event_does_not_repeat_the_edit_of_a_hidden_file(tmp_path):
    source = f"await tools.apply_patch({json.dumps(PATCH.replace('a.py', '.env'))})"
    change = {"/srv/shop/.env": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n"}}
    rollout = Rollout().say("user", "Go").script(source)
    rollout.add("event_msg", type="item_completed", item={"type": "FileChange", "changes": change})

    assert [edit.path for edit in rollout.load(tmp_path).main.turn(1).entries[0].actions] == [".env"]


def test_events_tell_what_a_script_with_computed_arguments_did(tmp_path):
    change = {"/srv/shop/a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n"}}
    rollout = Rollout().say("user", "Go").script("await tools.apply_patch(build())")
    rollout.add("event_msg", type="item_completed", item={"type": "FileChange", "changes": change})

    (edit,) = rollout.load(tmp_path).main.turn(1).entries[0].actions

    assert (edit.path, edit.added_lines()) == ("/srv/shop/a.py", ["new"])


def test_a_rollback_removes_the_last_exchanges(tmp_path):
    rollout = (
        Rollout()
        .exchange("First")
        .exchange("Regret")
        .add("event_msg", type="thread_rolled_back", num_turns=1)
    )

    main = rollout.exchange("Instead").load(tmp_path).main

    assert texts(main.turn(3).context) == ["First", "Done.", "Instead"]
    assert [c.kind for c in main.compactions] == ["rewind"]


def test_a_fork_takes_its_history_from_its_parents_file_or_says_that_it_cannot(tmp_path):
    fork = Rollout(history_base={"thread_id": PARENT, "end_ordinal_exclusive": 5}).exchange("In the fork")

    alone = fork.load(tmp_path)
    Rollout(PARENT).exchange("Inherited").exchange("After the fork").save(tmp_path)

    assert ([d.code for d in alone.damage], next(iter(alone.main.turn(1).context)).opaque) == (
        ["missing-history"],
        True,
    )
    assert texts(fork.load(tmp_path).main.turn(1).context) == ["Inherited", "Done.", "In the fork"]


def test_a_spawned_agent_is_a_thread(tmp_path):
    Rollout().exchange("Find callers").save(tmp_path)
    parent = Rollout(PARENT).say("user", "Go")
    parent.add("response_item", type="function_call", name="spawn_agent", call_id="s", arguments="{}")
    parent.add(
        "response_item", type="function_call_output", call_id="s", output=json.dumps({"agent_id": OWN})
    )

    _, child = parent.load(tmp_path).threads

    assert (child.id, child.spawned_by, texts(child.turn(1).context)) == (OWN, "s", ["Find callers"])


def test_a_patchs_outcome_reads_as_it_was_sent(tmp_path):
    logged = json.dumps({"output": "M a.py\n", "metadata": {"exit_code": 1, "duration_seconds": 0.0}})
    rollout = Rollout().add("response_item", type="custom_tool_call_output", call_id="c", output=logged)

    (outcome,) = rollout.load(tmp_path).main.final_context

    assert (outcome.text, outcome.failed) == ("Exit code: 1\nWall time: 0 seconds\nOutput:\nM a.py\n", True)
