"""The real CLIs log a provider's refusal, and the audit finds it there. A headless Gemini CLI logs none."""

import os
import subprocess

import pytest

from lapse.diagnosis.audit import audit
from lapse.transcript.loading import load
from tests.agents.model import Reply
from tests.agents.offline import Claude, Codex, Copilot, Opencode, Pi

ERROR = "A thinking block was changed since it was written"


@pytest.mark.parametrize(
    ("cli", "session"),
    [
        (Claude(), ".claude/projects/*/*.jsonl"),
        (Codex(), ".codex/sessions/*/*/*/*.jsonl"),
        (Copilot(), ".copilot/session-state/*/events.jsonl"),
        (Pi(), ".pi/agent/sessions/*/*.jsonl"),
        (Opencode(), ".local/share/opencode/opencode.db"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_refusal_is_read_from_the_log(cli, session, connect, model, job, scratch_home):
    model.script = lambda _: Reply(ERROR, status=400)
    words = [connect(cli).program, *cli.headless]
    variables = os.environ | {"PWD": str(job.workspace)}
    subprocess.run(words, cwd=job.workspace, env=variables, input=b"Hi.", timeout=120)

    [path] = scratch_home.glob(session)
    [finding] = audit(load(path))

    assert finding.code == "refused-request"
    assert ERROR in finding.message
