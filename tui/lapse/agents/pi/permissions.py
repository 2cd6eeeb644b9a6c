"""pi has no permission settings. It leaves that to extensions."""

from lapse.agents.pi import AGENT
from lapse.transcript.permissions import Denial, Forbidden


def deny(_: Forbidden) -> list[Denial]:
    note = "pi has no setting for this. An extension can return {block: true} from its tool_call handler."
    return [Denial(AGENT.title, "", "", note)]
