"""What the user takes away. Each form is imported when its key is pressed."""

from lapse.app.investigation.screen import Investigation


class Taking:
    def __init__(self, screen: Investigation) -> None:
        self._screen, self._view = screen, screen.view

    def export(self) -> None:
        from lapse.app.dialogs.export import ExportForm

        screen = self._screen
        found = screen.search.found if screen.search else None
        screen.ask(ExportForm(self._view, screen.cursor, found), screen.tell)

    def report(self) -> None:
        from lapse.app.dialogs.report import ReportForm

        self._screen.ask(ReportForm(self._view, self._screen.searches), self._screen.tell)

    def repair(self) -> None:
        from lapse.app.dialogs.repair import RepairForm

        self._screen.ask(RepairForm(self._view), self._screen.tell)
