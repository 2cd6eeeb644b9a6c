"""pi as a plain model."""

from lapse.rules.judges.models import SYSTEM_PROMPT, Call, PlainModel

_PLAIN = (
    "--no-tools", "--no-session", "--no-extensions", "--no-skills", "--no-context-files",
    "--no-prompt-templates", "--no-approve", "--offline",
)  # fmt: skip


def _answer(call: Call) -> str:
    return call.run(["--print", *_PLAIN, "--system-prompt", SYSTEM_PROMPT], {"PI_TELEMETRY": "0"})


PLAIN_MODEL = PlainModel("pi", _answer)
