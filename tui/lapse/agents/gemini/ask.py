"""Gemini CLI as a plain model, in a scratch home that has the user's login and none of their hooks."""

from lapse.agents.gemini.replay_home import HEADLESS, home_without_tools
from lapse.rules.judges.models import SYSTEM_PROMPT, Call, PlainModel


def _answer(call: Call) -> str:
    variables = HEADLESS | {
        "GEMINI_CLI_HOME": str(home_without_tools(call.scratch)),
        "GEMINI_SYSTEM_MD": call.write("system.md", SYSTEM_PROMPT),
        "TMPDIR": str(call.scratch),
    }
    return call.run(["--extensions", "none"], variables)


PLAIN_MODEL = PlainModel("gemini", _answer)
