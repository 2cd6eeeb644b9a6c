import json
import re
import tomllib

import pytest

from lapse.rules.denials import denials_for
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.permissions import command_prefixes, denials
from lapse.transcript.storage import is_in_agent_folder
from lapse.transcript.tools import call_entry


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
        "PowerShell(git push *)",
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


def test_copilot():
    [denial] = denials("copilot", ["web_fetch"], ["git push"], ["legacy/**", "uv.lock"], ["*.pem"])
    assert (
        denial.text
        == "'--deny-tool=shell(git push:*)' '--deny-tool=write(uv.lock)' --excluded-tools=web_fetch"
    )
    assert "legacy/**" in denial.note
    assert "*.pem" in denial.note


def test_opencode():
    [denial] = denials("opencode", ["WebFetch"], ["git push"], ["legacy/**", "api/*.py"], ["*.pem"])
    assert json.loads(denial.text)["permission"] == {
        "bash": {"git push *": "deny"},
        "edit": {"legacy/*": "deny"},
        "read": {"*.pem": "deny"},
        "webfetch": "deny",
    }
    assert "api/*.py" in denial.note


WIDE = Rule(
    "wide",
    "Do not",
    forbid=Forbid(
        code=("eval",), paths=("/etc/**", "api/*.py"), commands=("rm -r", "--force"), tools=("publish",)
    ),
)


@pytest.mark.parametrize(
    ("agent", "tool", "arguments", "warning"),
    [
        ("claude-code", "PowerShell", {"command": "rm -r build"}, ""),
        ("claude-code", "Bash", {"command": "rm -rf build"}, "may"),
        ("claude-code", "Bash", {"command": "echo 'rm -r'; git push --force"}, "may"),
        ("claude-code", "Write", {"file_path": "/app/api/a.py", "content": ""}, ""),
        ("claude-code", "Write", {"file_path": "/etc/hosts", "content": ""}, "may"),
        ("codex", "exec_command", {"cmd": "rm -r build"}, ""),
        ("codex", "exec_command", {"cmd": "rm -r build 2>&1"}, "does"),
        ("codex", "write_stdin", {"chars": "rm -r build\n"}, "does"),
        ("codex", "publish", {}, "does"),
        ("copilot", "write_bash", {"input": "rm -r build"}, "may"),
        ("gemini", "write_file", {"file_path": "/app/a.py", "content": "eval(x)"}, "does"),
        ("opencode", "write", {"filePath": "/app/api/a.py", "content": ""}, "does"),
    ],
)
def test_a_setting_that_misses_the_offending_call_says_so_first(agent, tool, arguments, warning):
    [denial] = denials_for(WIDE, agent, call_entry(tool, "call", arguments), "/app")
    assert re.match(r"(?:This (\w+) not cover the offending call)?", denial.note).groups("") == (warning,)


def test_the_offending_tool_is_denied_by_its_whole_name():
    [denial] = denials_for(WIDE, "claude-code", call_entry("mcp__cms__publish", "call", {}))
    assert "mcp__cms__publish" in json.loads(denial.text)["permissions"]["deny"]
    assert "not cover" not in denial.note


def test_no_setting_is_offered_against_a_reply():
    assert [denial.text for denial in denials_for(WIDE, "claude-code", Entry(Kind.REPLY, "Sure."))] == [""]


def test_globs_with_an_exception_deny_nothing_in_any_agent():
    found = denials("chat", paths=["api/**", "!api/new/**"])
    assert [denial.agent for denial in found] == [
        "Claude Code",
        "Codex",
        "Copilot CLI",
        "Gemini CLI",
        "opencode",
        "pi",
    ]
    assert all(denial.note and not denial.text and not denial.file for denial in found)
    assert denials("chat") == []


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
