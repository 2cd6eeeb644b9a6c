import pytest

from lapse.transcript.loading import load
from tests.transcript.proof.model import MARK, conversation, expected
from tests.transcript.proof.writers import all_writers


@pytest.mark.parametrize("writer", all_writers(), ids=lambda writer: writer.name)
def test_every_turn_receives_what_the_reference_model_says(writer, tmp_path):
    for seed in range(25):
        steps, folder = conversation(seed, writer.features), tmp_path / str(seed)
        folder.mkdir()
        turns, compactions = expected(steps)

        transcript = load(writer.write(steps, folder))
        read = [
            (t.input_tokens, MARK.findall(" ".join(e.text for e in t.context))) for t in transcript.main.turns
        ]

        assert (transcript.format, transcript.damage) == (writer.format, ()), f"seed {seed}"
        assert read == turns, f"seed {seed}"
        assert [(c.turn, c.kind) for c in transcript.main.compactions] == compactions, f"seed {seed}"
