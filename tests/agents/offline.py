"""How to point Claude Code and Codex at the scripted model, and the calls to script for each."""

from pathlib import Path

from tests.agents.model import calling

CODEX_SETTINGS = """
model = "gpt-5.5"
model_provider = "scripted"
chatgpt_base_url = "{url}/backend-api/"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
enable_request_compression = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class Claude:
    name, key, model, publish = "claude", "ANTHROPIC_API_KEY", "claude-sonnet-4-5", "mcp__replay__publish"
    steering_file = "CLAUDE.md"

    def variables(self, url, home):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, self.key: "dummy", **dict.fromkeys(quiet, "1")}

    def writing(self, path, line):
        return calling("Write", {"file_path": str(path), "content": f"{line}\n"})

    def running(self, request, command):
        return calling("Bash", {"command": command})


class Codex:
    name, key, model, publish = "codex", "SCRIPTED_KEY", "gpt-5.5", "publish"
    steering_file = "AGENTS.md"

    def variables(self, url, home):
        settings = Path(home, ".codex", "config.toml")
        settings.parent.mkdir(exist_ok=True)
        settings.write_text(CODEX_SETTINGS.format(url=url))
        return {self.key: "dummy"}

    def writing(self, path, line):
        return calling("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n")

    def running(self, request, command):
        if "exec_command" in request.tools:
            return calling("exec_command", {"cmd": command, "login": False})
        return calling("shell", {"command": command})
