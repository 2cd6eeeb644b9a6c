import gzip
import json

import pytest

from lapse.catalog.finding import find_sessions
from lapse.catalog.passages import Speaker
from lapse.catalog.searching import SearchTerms, may_hold, search
from lapse.transcript.input import Input
from tests.catalog.sessions import claude, claude_rows, claude_subagent, write_lines
from tests.talk import Talk


def hits(folder, phrase):
    found = search(find_sessions(folder), SearchTerms(phrase, is_phrase=True))
    return [match for each in found for match in each.matches]


def ranked(folder, words, *by):
    found = search(find_sessions(folder), SearchTerms(words, by=frozenset(by)))
    return sorted(found, key=lambda each: -each.score)


@pytest.mark.parametrize("phrase", ['say "no"', "a\\b", "a/b <c>", "naïve plan", "блок", "锁", "🔒", '"'])
@pytest.mark.parametrize("escaped", [True, False])
def test_the_sieve_lets_through_every_spelling(phrase, escaped, tmp_path):
    spelled = json.dumps(f"then {phrase.upper()}.", ensure_ascii=escaped)
    file = tmp_path / "a.jsonl"
    file.write_text(spelled.replace("/", "\\/").replace("<", "\\u003c") if escaped else spelled)
    assert may_hold([Input(file)], phrase)


def test_the_sieve_sees_across_blocks_and_rules_out_the_rest(tmp_path):
    file = tmp_path / "a.jsonl"
    file.write_text("x" * ((1 << 20) - 3) + "global lock")
    phrases = ("global lock", "Global lock", "local lock", "锁")
    assert [may_hold([Input(file)], phrase) for phrase in phrases] == [True, False, False, False]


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


@pytest.mark.parametrize(
    ("typed", "text", "marked"),
    [
        ("vale", "an equivalent, or a valet", []),
        ("Vale,", "Run VALE (vale).", ["VALE", "vale"]),
        ("query box", "queries in boxes", ["queries", "boxes"]),
        ("retries caches", "retry the cache", ["retry", "cache"]),
        ("its class", "it has a clas", []),
        ("navbar server", "MobileNavbar, top_navbar, HTTPServer, observer", ["Navbar", "navbar", "Server"]),
        ("cart.py c++ 404", "in cart.py, not cart.pyc, C++17 gave 4040", ["cart.py", "C++"]),
        ("error", r'{"out": "x\nerror \u003cerror"} terror', ["error", "error"]),
        ("error", "\x1b[31merror\x1b[0merror", ["error", "error"]),
        ("誤差 api", "丸め誤差をAPIで直して", ["誤差", "API"]),
        ("блок", "İİ Блок, блокнот", ["Блок"]),
        ('"global lock" race', "a lock, a race, a global lock", ["race", "global lock"]),
    ],
)
def test_words_are_found_whole(typed, text, marked):
    assert [text[start:end] for start, end in SearchTerms(typed).spans(text)] == marked


def test_what_the_user_typed_ranks_above_any_amount_of_output(tmp_path):
    noisy = Talk().user("Run it.")
    for _ in range(30):
        noisy.call("Bash", "tablet sidebar flickers", command="make")
    sessions = [
        Talk().exchange("Go.").exchange("The sidebar flickers on my tablet").save(tmp_path, "together.jsonl"),
        Talk()
        .exchange("It flickers")
        .exchange("On a tablet")
        .exchange("The sidebar")
        .save(tmp_path, "apart.jsonl"),
        Talk().user("Look.").reply("The tablet sidebar flickers.").save(tmp_path, "reply.jsonl"),
        noisy.reply("Done.").save(tmp_path, "output.jsonl"),
    ]
    Talk().exchange("The sidebar flickers on my tabletop").save(tmp_path, "other.jsonl")
    found = ranked(tmp_path, "tablet flicker sidebar")
    assert [each.path for each in found] == sessions
    assert (found[0].matches[0].turn, found[0].matches[0].snippet) == (2, "The sidebar flickers on my tablet")
    for speaker, own in (
        (Speaker.USER, sessions[:2]),
        (Speaker.AGENT, sessions[2:3]),
        (Speaker.TOOL, sessions[3:]),
    ):
        assert [each.path for each in ranked(tmp_path, "tablet flicker sidebar", speaker)] == own


def test_the_passage_is_where_the_words_stand_together(tmp_path):
    claude(tmp_path, 1, f"A tablet. {'Filler. ' * 60}The sidebar of the tablet. {'Filler. ' * 60}")
    (found,) = ranked(tmp_path, "tablet sidebar")
    assert "The sidebar of the tablet." in found.matches[0].snippet


def test_words_may_be_in_calls_and_in_other_files_of_the_session(tmp_path):
    parent = claude(tmp_path, 1, "Go.", [("Write", {"file_path": "a.md", "content": "x\ncafé"})])
    claude_subagent(parent, "Find the needle.")
    claude(tmp_path, 2, "Find the needle.")
    assert [each.path for each in ranked(tmp_path, "needle café")] == [parent]
    assert ranked(tmp_path, "content") == []
    assert parent not in [each.path for each in ranked(tmp_path, "needle", Speaker.USER)]


def test_instructions_are_searched_for_words_only_on_request(tmp_path):
    messages = [("system", "Mind the tablet."), ("user", "Go."), ("assistant", "Done.")]
    write_lines(tmp_path / "a.jsonl", [{"role": role, "content": text} for role, text in messages])
    assert ranked(tmp_path, "tablet") == []
    assert len(ranked(tmp_path, "tablet", Speaker.SYSTEM)) == len(hits(tmp_path, "tablet")) == 1


def test_a_note_on_a_refusal_is_the_users(tmp_path):
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    )
    rows = claude_rows("Go.", [("Bash", {"command": "ls"})])
    rows[2]["message"]["content"][0] |= {"content": refusal + "mind the tablet", "is_error": True}
    write_lines(tmp_path / "a.jsonl", rows)
    (found,) = ranked(tmp_path, "tablet", Speaker.USER)
    assert [(match.kind, match.snippet) for match in found.matches] == [("prompt", "mind the tablet")]
