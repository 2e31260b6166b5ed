"""The errors that Gridloom reports to its user, each with its exit status."""

from os import PathLike

__all__ = ["CheckError", "GridloomError", "InputError", "InputWarning", "ToolError"]


class GridloomError(Exception):
    """An error whose message is complete without a traceback."""

    exit_status = 2


class InputError(GridloomError):
    """A file, value or option that cannot be used. The message leads with `path:line:`."""

    def __init__(
        self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)


class ToolError(GridloomError):
    """A compiler or simulator is missing, or failed."""


class CheckError(GridloomError):
    """The hardware, or a schedule that it produced, failed a check."""

    exit_status = 1


class InputWarning(UserWarning):
    """The input was read, but not all of it as written."""
