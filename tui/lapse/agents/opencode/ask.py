"""opencode as a plain model."""

import json

from lapse.rules.judges.models import SYSTEM_PROMPT, Call, PlainModel

_NAME = "lapse-judge"
# A tool that is always denied is not offered.
_AGENT = {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}
_VARIABLES = {
    "OPENCODE_CONFIG_CONTENT": json.dumps({"share": "disabled", "agent": {_NAME: _AGENT}}),
    "OPENCODE_DB": ":memory:",  # The call stays out of the user's sessions.
}


def _answer(call: Call) -> str:
    # With no title, it would send the prompt again to get one.
    return call.run(["run", "--pure", "--agent", _NAME, "--title", _NAME], _VARIABLES)


PLAIN_MODEL = PlainModel("opencode", _answer)
