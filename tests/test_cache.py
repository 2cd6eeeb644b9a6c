"""What is cached expires with the code that made it, and what was paid for stays."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lapse
from lapse.cache import Cache, cache_folder, code_digest
from lapse.replay.runs import Outcome, RunResult
from lapse.replay.store import RunStore
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.entry import Entry, Kind
from tests.catalog.sessions import claude

RULE = Rule("no-lock", "Never lock", forbid=Forbid(code=("Lock",)))
CONDITIONS = ["agent", "project", RULE, "Continue.", 8, False, None]


def test_a_value_is_read_only_by_the_code_that_made_it():
    Cache("words", str, "old code").put("key", "value")

    assert Cache("words", str, "old code").get("key") == "value"
    assert Cache("words", str, "new code").get("key") is None
    Cache("words", str, "new code").prune([], lambda _: True)
    assert list((cache_folder() / "words").iterdir()) == []


def test_a_digest_follows_source_and_weights_but_not_bytecode(tmp_path):
    def digest_with(name):
        (tmp_path / name).write_text(name)
        return code_digest.__wrapped__(str(tmp_path))

    source, bytecode, weights = digest_with("a.py"), digest_with("a.pyc"), digest_with("a.json")

    assert source == bytecode != weights


def test_a_scan_reads_again_after_an_edit_to_lapse_with_no_new_version(tmp_path):
    copy = shutil.copytree(Path(lapse.__file__).parent, tmp_path / "source/lapse")
    session = claude(tmp_path / "logs", 1)

    def scan():
        words = [sys.executable, "-m", "lapse", "scan", session, "--json"]
        variables = os.environ | {"PYTHONPATH": str(copy.parent)}
        return subprocess.run(words, env=variables, capture_output=True, text=True, check=True).stdout

    assert "No compaction" in scan()
    answer = copy / "diagnosis/answer.py"
    answer.write_text(answer.read_text().replace("No compaction", "Nothing was compacted"))
    assert "Nothing was compacted" in scan()


def test_a_run_that_the_first_release_stored_still_serves():
    """The names and the line are as Lapse 0.1.0 wrote them."""
    folder = cache_folder() / "runs/17640b689f527409a025f288d64ebd0e"
    folder.mkdir(parents=True)
    (folder / "31a76fdc0f9de69772c77842ba2b36d6.jsonl").write_text(
        '\n{"version": 1, "outcome": "violated", "reason": "it locked", "patch": "", "output": "", '
        '"errors": "", "seconds": 0, "notes": [], "input_tokens": 0, "estimated": true}'
    )
    store = RunStore(CONDITIONS, "any adapter")

    assert store.take(store.key([Entry(Kind.PROMPT, "Hello")])) == RunResult(Outcome.VIOLATED, "it locked")


def test_a_run_expires_with_the_adapter_that_made_it():
    result = RunResult(Outcome.CLEAN, "it kept the rule")
    RunStore(CONDITIONS, "old adapter").add("slice", result)

    assert RunStore(CONDITIONS, "old adapter").take("slice") == result
    assert RunStore(CONDITIONS, "new adapter").take("slice") is None
