"""Damages generated conversations at random, and checks what a repair promises."""

import json
import random

import pytest

from lapse.diagnosis.audit import audit
from lapse.diagnosis.repair import repair
from lapse.transcript.loading import load
from tests.transcript.proof.model import MARK, Answer, Prompt, conversation
from tests.transcript.proof.writers import all_writers

ONCE_FAILED = (16, 18, 20, 42, 46, 47, 49, 52, 63, 111, 120, 138, 159, 166, 226, 269, 279, 299, 394, 419, 456)
SEEDS = (*range(15), *ONCE_FAILED)
WRITERS = [w for w in all_writers() if w.name not in ("opencode-database", "atif-continued")]
FULLY_REPAIRED = ("claude-code", "codex", "copilot", "pi", "chat", "requests")


def damage_steps(steps, chance):
    calls = [call for step in steps for call in getattr(step, "calls", [])]
    for step in chance.sample([step for step in steps[:-1] if isinstance(step, Prompt | Answer)], 2):
        if chance.random() < 0.3:
            step.text += " \ud83d"
        elif isinstance(step, Answer) and step.calls and chance.random() < 0.7:
            step.calls[-1].id = calls[0].id
        elif isinstance(step, Answer):
            step.text = ""


def damage_lines(lines, chance):
    for _ in range(3):
        at = chance.randrange(2, len(lines) - 1)
        match chance.choice(["lose", "tear", "glue", "repeat"]):
            case "lose":
                del lines[at]
            case "tear":
                lines[at] = lines[at][: chance.randrange(1, len(lines[at]) - 1)] + "\n"
            case "glue":
                lines[at] = lines[at].rstrip("\n")
            case "repeat" if not {"id", "uuid"} & set(lines[at].split('"')):
                lines.insert(at, lines[at])


def damaged(writer, seed, folder):
    chance, steps = random.Random(seed), conversation(seed, writer.features, exchanges=6)
    damage_steps(steps, chance)
    path = writer.write(steps, folder)
    lines = path.read_text().splitlines(keepends=True)
    if len(lines) > 4 and lines[0].rstrip().endswith("}"):
        damage_lines(lines, chance)
        path.write_text("".join(lines))
    return path


def prompts(entries):
    return {mark for entry in entries for mark in MARK.findall(entry.words)}


def all_prompts(transcript):
    return prompts(entry for thread in transcript.threads for _, entry in thread.entries())


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.name)
def test_a_repair_keeps_its_promises(writer, tmp_path):
    for seed in SEEDS:
        (folder := tmp_path / str(seed)).mkdir()
        path, out = damaged(writer, seed, folder), folder / "repaired"
        original, before = path.read_bytes(), load(path)

        done = repair(before)
        done.save(out)
        after = load(out)

        assert (path.read_bytes(), after.format) == (original, before.format), f"seed {seed}"
        assert [f.code for f in audit(after)] == [f.code for f in done.left], f"seed {seed}"
        if writer.format in FULLY_REPAIRED:
            assert [(f.code, f.line) for f in done.left if f.code != "bad-record"] == [], f"seed {seed}"
        assert all_prompts(before) <= set(MARK.findall(out.read_text())), f"seed {seed}"
        assert prompts(before.main.final_context) <= prompts(after.main.final_context), f"seed {seed}"
        assert repair(after).changes == (), f"seed {seed}"
        if writer.format != "requests":  # There, a damaged message is in many lines.
            altered = set(original.splitlines()) - set(out.read_bytes().splitlines())
            assert len(altered) <= 2 * len(done.changes) or not is_json_lines(out), f"seed {seed}"


@pytest.mark.parametrize(
    ("name", "seed", "code"),
    [("requests-recorded", 31, "empty-message"), ("codex", 429, "unanswered-call")],
    ids=["a logged response", "a call that only a compaction's copy lacks the result of"],
)
def test_what_is_beyond_repair_is_named(name, seed, code, tmp_path):
    [writer], out = [writer for writer in WRITERS if writer.name == name], tmp_path / "repaired"

    done = repair(load(damaged(writer, seed, tmp_path)))
    done.save(out)

    assert [finding.code for finding in done.left] == [code]
    assert "It is not clean" in done.sentence(out)
    assert repair(load(out)).changes == ()


def is_json_lines(path):
    try:
        return all(json.loads(line) for line in path.read_text().splitlines())
    except ValueError:
        return False


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.name)
def test_a_healthy_file_is_copied_byte_for_byte(writer, tmp_path):
    path = writer.write(conversation(1, writer.features), tmp_path)

    repair(load(path)).save(tmp_path / "copy")

    assert (tmp_path / "copy").read_bytes() == path.read_bytes()
