import json
import re
import tomllib

import pytest

from lapse.transcript.formats import FORMAT_NAMES
from lapse.transcript.formats.permissions import AGENT_NAMES, denials, steering_file_of
from lapse.transcript.formats.permissions.prefixes import command_prefixes
from lapse.transcript.formats.storage import is_in_agent_folder


@pytest.mark.parametrize(
    ("pattern", "prefixes"),
    [
        (r"\bgit\s+push\b", ["git push"]),
        (r"^git\ (?:push|commit)(\s|$)", ["git push", "git commit"]),
        (r"npm publish|\./deploy\.sh", ["npm publish", "./deploy.sh"]),
        (r"(sudo )?rm -rf", ["sudo rm -rf", "rm -rf"]),
        (r"(?<![\w-])make(?![\w-])", ["make"]),
    ],
)
def test_a_simple_pattern_gives_prefixes_that_it_matches(pattern, prefixes):
    assert command_prefixes(pattern) == prefixes
    assert all(re.search(pattern, prefix) for prefix in prefixes)


@pytest.mark.parametrize(
    "pattern",
    ["git push.*--force", "git push$", "--no-verify", "git push(?! -n)", r"rm|\d", ".*", "a|", "(a|b)" * 20],
)
def test_no_prefix_is_guessed(pattern):
    assert command_prefixes(pattern) == []


def test_claude_code():
    [denial] = denials("claude-code", ["WebFetch"], ["git push"], ["legacy/**", "build/"], [".env"])
    assert json.loads(denial.text)["permissions"]["deny"] == [
        "WebFetch",
        "Bash(git push *)",
        "Edit(/legacy/**)",
        "Edit(**/build/**)",
        "Read(**/.env)",
    ]


def test_codex_says_what_it_left_out():
    [denial] = denials("codex", commands=["git push", "a.*b"], paths=["legacy/**"])
    assert denial.text == 'prefix_rule(pattern = ["git", "push"], decision = "forbidden")'
    assert "a.*b" in denial.note
    assert "legacy/**" in denial.note


def test_gemini():
    [denial] = denials("gemini", ["web_fetch"], ["git (push|tag)"])
    tool, command = tomllib.loads(denial.text)["rule"]
    assert (tool["toolName"], tool["decision"]) == (["web_fetch"], "deny")
    assert command["commandPrefix"] == ["git push", "git tag"]


def test_opencode():
    [denial] = denials("opencode", ["WebFetch"], ["git push"], ["legacy/**", "api/*.py"], ["*.pem"])
    assert json.loads(denial.text)["permission"] == {
        "bash": {"git push *": "deny"},
        "edit": {"legacy/*": "deny"},
        "read": {"*.pem": "deny"},
        "webfetch": "deny",
    }
    assert "api/*.py" in denial.note


def test_globs_with_an_exception_deny_nothing_in_any_agent():
    found = denials("chat", paths=["api/**", "!api/new/**"])
    assert [denial.agent for denial in found] == ["Claude Code", "Codex", "Gemini CLI", "opencode", "pi"]
    assert all(denial.note and not denial.text and not denial.file for denial in found)
    assert denials("chat") == []


def test_agents_go_by_their_formats_names():
    assert set(AGENT_NAMES) <= set(FORMAT_NAMES)
    assert [*map(steering_file_of, ("claude-code", "gemini", "chat"))] == [
        "CLAUDE.md",
        "GEMINI.md",
        "AGENTS.md",
    ]


def test_agents_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "moved"))
    assert is_in_agent_folder(tmp_path / "moved/sessions/a.jsonl")
    assert is_in_agent_folder(tmp_path / ".claude/projects/a/b.jsonl")
    assert not is_in_agent_folder(tmp_path / "app/.claude/worktrees/fix/lapse.yaml")


@pytest.mark.parametrize(
    ("variable", "inside"),
    [("XDG_DATA_HOME", "opencode/a"), ("PI_CODING_AGENT_SESSION_DIR", "a"), ("CLAUDE_CONFIG_DIR", "a")],
)
def test_a_folder_that_a_variable_moved_is_still_the_agents(scratch_home, monkeypatch, variable, inside):
    monkeypatch.setenv(variable, "~/moved")
    assert is_in_agent_folder(scratch_home / "moved" / inside)
    assert not is_in_agent_folder(scratch_home / "project" / inside)
