"""Copilot CLI as a plain model."""

from lapse.rules.judges.models import Call, PlainModel

_PLAIN = (
    "--no-custom-instructions", "--disable-builtin-mcps", "--no-auto-update", "--no-remote-export",
    "--available-tools", "none",
)  # fmt: skip


def _answer(call: Call) -> str:
    return call.run(["--silent", "--log-dir", str(call.scratch), *_PLAIN], {"COPILOT_ALLOW_ALL": "false"})


PLAIN_MODEL = PlainModel("copilot", _answer)
