"""The error that users are shown in place of a traceback."""

from os import PathLike


class LapseError(Exception):
    """Bad input or usage. The message names the file, the line and the cause, where there are such."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        where = ""
        if path is not None and line is not None:
            where = f"{path}:{line}: "
        elif path is not None:
            where = f"{path}: "
        super().__init__(where + cause)
        self.cause, self.path, self.line = cause, path, line

    @classmethod
    def from_os_error(cls, error: OSError, path: str | PathLike[str]) -> "LapseError":
        return cls((error.strerror or str(error)).lower(), path)
