"""A healthy conversation reads the same, and needs no repair, in any order of rows that its agent accepts."""

import json
from itertools import groupby, pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lapse.diagnosis.audit import audit
from lapse.diagnosis.repair import repair
from lapse.transcript.entry import Kind
from lapse.transcript.jsonl import json_lines
from lapse.transcript.loading import load
from tests.transcript.proof.model import MARK, conversation, expected
from tests.transcript.proof.writers import all_writers

WRITERS = {writer.name: writer for writer in all_writers()}
SEEDED = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def fixed_rows(rows, format_name):
    """The positions of the rows whose place means something, and which no other row may pass."""
    if format_name == "pi":
        # pi wants its header first, and resumes at its last record. A branch is newer than the one it leaves.
        forks = [n for n in range(2, len(rows)) if rows[n].get("parentId") != rows[n - 1].get("id")]
        return sorted({0, *forks, len(rows) - 1})
    return [
        n
        for n, row in enumerate(rows)
        if n and row["type"] == "user" and isinstance(row["message"]["content"], str)
        if row["parentUuid"] != rows[n - 1]["uuid"]
    ]


def with_every_call_on_the_chain(rows):
    """Results may fall off the chain and be found through their calls. Nothing leads to a call that did."""
    for before, row in pairwise(rows):
        if row["type"] == "progress":
            row["parentUuid"] = before["parentUuid"]
    return rows


def shuffled(lines, fixed, data):
    bounds = sorted({0, len(lines), *fixed, *(n + 1 for n in fixed)})
    stretches = [lines[start:end] for start, end in pairwise(bounds)]
    return [line for stretch in stretches for line in data.draw(st.permutations(stretch))]


def marks(context):
    """Within one turn, the results of parallel calls can come in any order."""
    found = []
    for _, group in groupby(context, key=lambda entry: entry.turn):
        entries = list(group)
        found += [MARK.findall(entry.text) for entry in entries if entry.kind is not Kind.RESULT]
        found += sorted(MARK.findall(entry.text) for entry in entries if entry.kind is Kind.RESULT)
    return found


def reading(transcript):
    turns = [(turn.input_tokens, marks(turn.context)) for turn in transcript.main.turns]
    return turns, [(each.turn, each.kind) for each in transcript.main.compactions]


@pytest.mark.parametrize("name", ["claude-code", "pi-3"])
@SEEDED
@given(seed=st.integers(0, 10_000), data=st.data())
def test_the_order_of_rows_is_no_damage(name, seed, data, tmp_path):
    writer = WRITERS[name]
    steps = conversation(seed, writer.features, exchanges=4)
    path = writer.write(steps, tmp_path)
    in_order = reading(load(path))
    rows = with_every_call_on_the_chain([json.loads(line) for line in path.read_text().splitlines()])
    order = shuffled(range(len(rows)), fixed_rows(rows, writer.format), data)
    path.write_text(json_lines(rows[n] for n in order))

    transcript = load(path)
    done = repair(transcript)

    assert in_order[1] == expected(steps)[1]
    assert reading(transcript) == in_order
    assert audit(transcript) == []
    assert b"".join(done.copy.data.blocks()) == path.read_bytes()
