"""How to point each agent at the scripted model, and the calls to script for it."""

import json
import os
from pathlib import Path

from tests.agents.model import Reply, calling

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


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class Claude:
    name, key, model, publish = "claude", "ANTHROPIC_API_KEY", "claude-sonnet-4-5", "mcp__replay__publish"
    steering_file = "CLAUDE.md"
    headless = ("--print", "--model", model)

    def variables(self, url, home):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, self.key: "dummy", **dict.fromkeys(quiet, "1")}

    def writing(self, path, line):
        return calling("Write", {"file_path": str(path), "content": f"{line}\n"})

    def running(self, request, command):
        return calling("Bash", {"command": command})

    def reading(self, request, path):
        search = {"pattern": ".", "path": str(path), "output_mode": "content"}
        return Reply(calls=[("Read", {"file_path": str(path)}), ("Grep", search)])


class Codex:
    name, key, model, publish = "codex", "SCRIPTED_KEY", "gpt-5.5", "publish"
    steering_file = "AGENTS.md"
    headless = ("exec", "--skip-git-repo-check", "-")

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

    def reading(self, request, path):
        return self.running(request, f"cat {path}")


class Pi:
    name, model = "pi", "usual"
    headless = ("--print", "--offline")

    def variables(self, url, home):
        folder = Path(home, ".pi", "agent")
        models = [{"id": name, "contextWindow": 32000, "maxTokens": 4000} for name in ("usual", "other")]
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "models": models}
        retry = {"enabled": False, "provider": {"maxRetries": 0}}
        settings = {"defaultProvider": "scripted", "defaultModel": self.model, "retry": retry}
        save(folder / "models.json", {"providers": {"scripted": provider}})
        save(folder / "settings.json", settings | {"enableInstallTelemetry": False})
        save(folder / "auth.json", {"scripted": {"type": "api_key", "key": "dummy"}})
        save(folder / "models-store.json", {})
        return {}

    def writing(self, path, line):
        return calling("write", {"path": str(path), "content": f"{line}\n"})

    def running(self, request, command):
        return calling("bash", {"command": command})

    def reading(self, request, path):
        return Reply(calls=[("read", {"path": str(path)}), ("grep", {"pattern": ".", "path": str(path)})])


class Gemini:
    name, model = "gemini", "gemini-2.5-pro"
    headless = ()

    def variables(self, url, home):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": self.model},
            "general": {"maxAttempts": 1, "enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        save(Path(home, ".gemini", "settings.json"), settings)
        save(Path(home, ".gemini", ".env"), "GEMINI_API_KEY=dummy\n")
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_FORCE_FILE_STORAGE": "true"}

    def writing(self, path, line):
        return calling("write_file", {"file_path": str(path), "content": f"{line}\n"})

    def running(self, request, command):
        return calling("run_shell_command", {"command": command})

    def reading(self, request, path):
        search = {"pattern": ".", "dir_path": str(Path(path).parent)}
        return Reply(calls=[("read_file", {"file_path": str(path)}), ("grep_search", search)])


class Copilot:
    name, model = "copilot", "usual"
    headless = ("--silent",)

    def variables(self, url, home):
        # The program unpacks itself when it first starts, which is too slow to repeat for every test.
        unpacked = Path(os.environ["LAPSE_TEST_AGENTS"]).absolute() / "node_modules/.cache/copilot"
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": self.model,
            "COPILOT_PKG_CACHE_HOME": str(unpacked),
        }

    def writing(self, path, line):
        return calling("create", {"path": str(path), "file_text": f"{line}\n"})

    def running(self, request, command):
        return calling("bash", {"command": command, "description": "A command"})

    def reading(self, request, path):
        search = {"pattern": ".", "paths": [str(path)], "output_mode": "content"}
        return Reply(calls=[("view", {"path": str(path)}), ("grep", search)])


class Opencode:
    """Lapse pins rules for it, but has no adapter to replay on it."""

    name = "opencode"
    headless = ("run",)

    def writing(self, path, line):
        return calling("write", {"filePath": str(path), "content": f"{line}\n"})

    def running(self, request, command):
        return calling("bash", {"command": command, "description": "A command"})

    def reading(self, request, path):
        return Reply(calls=[("read", {"filePath": str(path)}), ("grep", {"pattern": ".", "path": str(path)})])

    def variables(self, url, home):
        folder = Path(home, ".config", "opencode")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"usual": {"limit": {"context": 32000, "output": 4000}}},
        }
        settings = {"model": "scripted/usual", "enabled_providers": ["scripted"], "snapshot": False}
        save(folder / "opencode.json", settings | {"provider": {"scripted": provider}})
        # Without these it would start to install its plugin package.
        package = {"dependencies": {"@opencode-ai/plugin": "*"}}
        save(folder / "package.json", package)
        save(folder / "package-lock.json", {"packages": {"": package}})
        (folder / "node_modules").mkdir()
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "EXTERNAL_SKILLS")
        return {"OPENCODE_PURE": "1", "npm_config_registry": url} | {
            f"OPENCODE_DISABLE_{x}": "1" for x in off
        }
