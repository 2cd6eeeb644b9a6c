"""Whatever is done to a valid file, Lapse gives a result that holds together, or an error that names it."""

import json
import random

import pytest

from lapse.diagnosis.as_json import report_json
from lapse.diagnosis.diagnose import diagnose
from lapse.errors import LapseError
from lapse.rules.judges import text_judge
from lapse.rules.rule import Ledger
from lapse.transcript.captions import entry_gist, turn_gist
from lapse.transcript.formats.chat.writer import plain_messages
from lapse.transcript.loading import load
from tests.talk import NO_LOCK
from tests.transcript.proof.model import conversation
from tests.transcript.proof.writers import all_writers

ODD_VALUES = [None, True, -1, 10**30, float("nan"), "", "\ud800", "u1", [], [None], [[]], {}, {"type": []}]


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutate_values(data, chance):
    try:
        records = [json.loads(data)]
    except ValueError:
        records = [json.loads(line) for line in data.split(b"\n") if line]
    places = [place for record in records for place in slots(record)]
    # Another field's string makes cycles of parents and repeated ids.
    strings = [holder[key] for holder, key in places if isinstance(holder[key], str)]
    for holder, key in chance.sample(places, len(places) // 40):
        holder[key] = chance.choice(ODD_VALUES if chance.random() < 0.7 else strings)
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def mutate_bytes(data, chance):
    for _ in range(3):
        start = chance.randrange(len(data))
        filler = chance.choice([b"", b"\n", b"\xff", b"\0", b'"', b"}", data[start // 2 : start]])
        data = data[:start] + filler + data[start + chance.choice([0, 1, 300]) :]
    return data


def mutate_lines(data, chance):
    lines = data.split(b"\n")
    for _ in range(4):
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
        del lines[chance.randrange(len(lines))]
    return b"\n".join(lines)


def check_whole(transcript):
    diagnosis = diagnose(transcript, Ledger(None, (NO_LOCK,)), text_judge())
    for thread in transcript.threads:
        json.dumps([report_json(diagnosis, thread), plain_messages(thread.final_context)])
        assert all(isinstance(entry_gist(entry), str) for _, entry in thread.entries())
        assert [turn.number for turn in thread.turns] == list(range(1, len(thread.turns) + 1))
        assert all(turn_gist(turn) and sum(turn.split) == turn.input_tokens >= 0 for turn in thread.turns)


@pytest.mark.parametrize("writer", all_writers(), ids=lambda writer: writer.name)
def test_no_mutation_gives_a_traceback(writer, tmp_path):
    path = writer.write(conversation(3, writer.features, exchanges=5), tmp_path)
    valid, refusals = path.read_bytes(), []
    mutations = (
        [mutate_values, mutate_values, mutate_bytes, mutate_lines] if valid[0] in b"{[" else [mutate_bytes]
    )

    for seed in range(60):
        chance = random.Random(seed)
        path.write_bytes(chance.choice(mutations)(valid, chance))
        try:
            check_whole(load(path))
        except LapseError as error:
            refusals.append(str(error))

    assert all(path.name in refusal for refusal in refusals)
    assert len(refusals) < 60
