import pytest

from lapse.catalog.finding import find_sessions
from lapse.catalog.summarising import summarise
from lapse.catalog.summary import families
from lapse.diagnosis.open_options import OpenOptions
from lapse.rules.judges import Judging
from tests.catalog.sessions import an_id, claude, claude_rows, codex, write_lines
from tests.talk import Talk


def summaries(folder):
    options = OpenOptions(judging=Judging("text"))
    return [summarise(session, options).summary for session in find_sessions(folder)]


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["q", "14", "go on", "continue", "/add-dir", "Mend the cart"], "Mend the cart"),
        (["Fix login", "Yes, do that please"], "Fix login"),
        (["好", "修复登录"], "修复登录"),
        (["Do as it says:\n\n# Faster checkout\n\n## Steps"], "Faster checkout"),
        (["q"], "The cart is mended."),
    ],
)
def test_a_title_says_what_the_session_is_about(prompts, title, tmp_path):
    talk = Talk()
    for prompt in prompts:
        talk.user(prompt).reply("The cart is mended.")
    talk.save(tmp_path, "a.jsonl")
    assert [summary.title for summary in summaries(tmp_path)] == [title]


def test_the_branch_is_the_last_that_was_logged(tmp_path):
    first, last = claude_rows()
    write_lines(tmp_path / "a.jsonl", [first | {"gitBranch": "main"}, last | {"gitBranch": "fix/cart"}])
    write_lines(tmp_path / "detached.jsonl", [first, last | {"gitBranch": "HEAD"}])
    codex(tmp_path, 1, git={"branch": "trunk"})
    assert sorted(summary.branch for summary in summaries(tmp_path)) == ["", "fix/cart", "trunk"]


def test_continuations_make_one_family_oldest_first(tmp_path):
    def on(day):
        return f"2026-03-{day:02}T12:00:00Z"

    pointer = f"Build it. For more, read the full transcript at: /home/me/{an_id(1)}.jsonl"
    first, second = claude(tmp_path, 1, time=on(1)), claude(tmp_path, 2, pointer, time=on(2))
    same_id = write_lines(tmp_path / "copy.jsonl", claude_rows(session=an_id(2), time=on(3)))
    nicknamed = [
        write_lines(
            tmp_path / f"{n}.jsonl",
            [r | {"slug": "calm-otter"} for r in claude_rows(session=an_id(n), time=on(n))],
        )
        for n in (4, 5)
    ]
    orphans = [codex(tmp_path, n, forked_from_id=an_id(99)) for n in (6, 7)]
    claude(tmp_path, 8)
    found = [[member.path for member in family] for family in families(summaries(tmp_path))]
    assert len(found) == 3
    assert [first, second, same_id] in found
    assert nicknamed in found
    assert orphans in map(sorted, found)


def test_a_subagent_filed_among_the_sessions_is_no_session_while_its_parent_is_there(tmp_path):
    parent = claude(tmp_path, 1)
    for name, owner in (("agent-a1", 1), ("agent-b2", 2)):
        rows = [row | {"isSidechain": True} for row in claude_rows(session=an_id(owner))]
        write_lines(tmp_path / f"{name}.jsonl", rows)
    assert {session.path for session in find_sessions(tmp_path)} == {parent, tmp_path / "agent-b2.jsonl"}
