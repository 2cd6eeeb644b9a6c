"""A Codex rollout whose second turn follows an encrypted summary."""

import json

from lapse.diagnosis.diagnose import diagnose
from lapse.rules.judges import text_judge
from lapse.rules.rule import Ledger
from lapse.transcript.loading import load
from tests.talk import NO_LOCK, PROJECT


def encrypted(folder, sealed="sealed"):
    lines = [
        ("session_meta", {"id": "thread", "cwd": PROJECT}),
        *_exchange(f"{NO_LOCK.text}."),
        ("compacted", {"replacement_history": [{"type": "compaction", "encrypted_content": sealed}]}),
        *_exchange("Fix the race."),
    ]
    path = folder / "rollout.jsonl"
    path.write_text("".join(json.dumps({"type": sort, "payload": payload}) + "\n" for sort, payload in lines))
    return diagnose(load(path), Ledger(None, (NO_LOCK,)), text_judge())


def _exchange(prompt):
    said = (("user", prompt), ("assistant", "Done."))
    return [("response_item", {"type": "message", "role": role, "content": text}) for role, text in said]
