"""Claude Code as a plain model."""

from lapse.rules.judges.models import SYSTEM_PROMPT, Call, PlainModel

# Safe mode leaves out hooks, plugins and CLAUDE.md. Unlike `--bare`, it keeps the user's login.
_PLAIN = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
_VARIABLES = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "2"}


def _answer(call: Call) -> str:
    return call.run(["--print", *_PLAIN, "--max-turns", "2", "--system-prompt", SYSTEM_PROMPT], _VARIABLES)


PLAIN_MODEL = PlainModel("claude", _answer)
