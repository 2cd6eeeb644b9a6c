import gzip
import json

import pytest

from lapse.catalog.finding import find_sessions
from lapse.catalog.searching import search
from lapse.catalog.sieve import may_hold
from tests.catalog.sessions import claude, claude_rows, claude_subagent, write_lines


def hits(folder, phrase):
    return list(search(find_sessions(folder), phrase))


@pytest.mark.parametrize("phrase", ['say "no"', "a\\b", "a/b <c>", "naïve plan", "блок", "锁", "🔒", '"'])
@pytest.mark.parametrize("escaped", [True, False])
def test_the_sieve_lets_through_every_spelling(phrase, escaped, tmp_path):
    spelled = json.dumps(f"then {phrase.upper()}.", ensure_ascii=escaped)
    file = tmp_path / "a.jsonl"
    file.write_text(spelled.replace("/", "\\/").replace("<", "\\u003c") if escaped else spelled)
    assert may_hold([str(file)], phrase)


def test_the_sieve_sees_across_blocks_and_rules_out_the_rest(tmp_path):
    file = tmp_path / "a.jsonl"
    file.write_text("x" * ((1 << 20) - 3) + "global lock")
    phrases = ("global lock", "Global lock", "local lock", "锁")
    assert [may_hold([str(file)], phrase) for phrase in phrases] == [True, False, False, False]


def test_packed_files_and_subagents_are_searched(tmp_path):
    packed, wide, parent = (
        claude(tmp_path, 1, "A Needle."),
        claude(tmp_path, 2, "A needle."),
        claude(tmp_path, 3),
    )
    packed.write_bytes(gzip.compress(packed.read_bytes()))
    wide.write_bytes(wide.read_text().encode("utf-16"))
    claude_subagent(parent, "Find the needle.")
    found = {(match.path, match.thread) for match in hits(tmp_path, "needle")}
    assert found == {(packed, "main"), (wide, "main"), (parent, "helper")}
    assert [match.path for match in hits(tmp_path, "Needle")] == [packed]


def test_a_hit_is_in_an_entry_and_not_in_bookkeeping(tmp_path):
    rows = claude_rows("Go.", [("Bash", {"command": "ls"}), ("Bash", {"command": 'echo "needle"'})])
    write_lines(tmp_path / "a.jsonl", [*rows, {"type": "last-prompt", "lastPrompt": 'echo "needle"'}])
    (match,) = hits(tmp_path, 'echo "needle')
    assert (match.turn, match.line, match.kind, match.snippet) == (2, 4, "tool call", 'echo "needle"')
