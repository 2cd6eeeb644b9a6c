"""Which agents' shells stay in a folder from one call to the next."""

from lapse.transcript.entry import Entry

# Case matters. Several agents have a tool named `bash`, and it keeps its folder in only some of them.
_KEEPS_FOLDER = {"Bash": True, "execute_bash": True} | dict.fromkeys(
    ("shell", "shell_command", "local_shell", "exec_command", "exec", "run_shell_command"), False
)
_SENT_HOME = "Shell cwd was reset to"


def keeps_folder(call: Entry) -> bool | None:
    """Whether the next call starts where this one ended, or in the project. None if that is not known."""
    keeps = _KEEPS_FOLDER.get(call.name)
    if not keeps or call.result is None:
        return keeps
    if _SENT_HOME in call.result.text:
        return False
    # The `cd` itself may be what failed.
    return None if call.result.failed else True
