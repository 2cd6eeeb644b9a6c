"""The menu of a transcript's threads."""

from lapse.app import look
from lapse.app.dialogs.base import Menu
from lapse.app.investigation.view import View
from lapse.app.widgets.document import line
from lapse.transcript.captions import thread_caption
from lapse.units import counted


def thread_menu(view: View, colours: look.Colours) -> Menu:
    lines = []
    for thread in view.transcript.threads:
        broken = sum(violation.thread is thread for violation in view.diagnosis.violations)
        name = (thread_caption(thread), "bold" if thread is view.thread else "")
        flag = (f"  {look.VIOLATION} {counted(broken, 'violation')}" if broken else "", colours.bad)
        lines.append(
            line("↳ " if thread.parent else "", name, flag, (f"  {thread.id}", colours.muted), target=thread)
        )
    return Menu("Threads", lines)
