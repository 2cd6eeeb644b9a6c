"""pi has no permission settings. It leaves that to extensions."""

from lapse.transcript.formats.permissions.base import Agent, Denial, Forbidden


def _deny(_: Forbidden) -> list[Denial]:
    note = "pi has no setting for this. An extension can return {block: true} from its tool_call handler."
    return [Denial("pi", "", "", note)]


AGENT = Agent("pi", "AGENTS.md", _deny)
