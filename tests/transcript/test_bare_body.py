import json

import pytest

from lapse.transcript.formats import choose_format
from lapse.transcript.input import Input

BODY = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}


@pytest.mark.parametrize(
    ("records", "name"), [([BODY], "chat"), ([BODY, BODY], "requests"), ([{"body": BODY}], "requests")]
)
def test_one_bare_body_is_a_chat(tmp_path, records, name):
    path = tmp_path / "saved.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert choose_format(Input(path)).name == name
