"""Codex as a plain model. Some of its tools go with a setting, and some with the model's catalogue entry."""

import json

from lapse.agents.codex.storage import home
from lapse.agents.settings_files import settings_in
from lapse.errors import LapseError
from lapse.rules.judges.models import SYSTEM_PROMPT, Call, PlainModel
from lapse.transcript import fields

_FEATURES = (
    "apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "goals", "hooks",
    "image_generation", "memories", "multi_agent", "plugins", "shell_snapshot", "shell_tool", "sleep_tool",
    "tool_suggest", "view_image",
)  # fmt: skip
_SETTINGS = {f"features.{name}": False for name in _FEATURES} | {
    "agents.enabled": False,
    "notify": [],
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "web_search": "disabled",
}
_NO_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "tool_mode": None,
}


def _answer(call: Call) -> str:
    settings = _SETTINGS | {
        "model_catalog_json": call.write("models.json", _catalogue_without_tools(call)),
        "model_instructions_file": call.write("system.md", SYSTEM_PROMPT),
    }
    overrides = [f"--config={key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    # The user's own servers can only be turned off by name.
    servers = fields.mapping(settings_in(home() / "config.toml").get("mcp_servers"))
    off = ", ".join(f"{json.dumps(name)} = {{enabled = false}}" for name in servers)
    overrides.append(f"--config=mcp_servers={{{off}}}")
    return call.run(["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", *overrides, "-"])


def _catalogue_without_tools(call: Call) -> str:
    try:
        models = fields.mappings(fields.mapping(json.loads(call.run(["debug", "models"]))).get("models"))
    except ValueError:
        raise LapseError("Codex did not list its models, so its tools cannot be turned off") from None
    return json.dumps({"models": [model | _NO_TOOLS for model in models]})


PLAIN_MODEL = PlainModel("codex", _answer)
