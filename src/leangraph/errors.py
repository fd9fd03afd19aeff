"""Every error that leangraph raises on purpose."""

__all__ = ["ConflictError", "InputError", "LeangraphError", "NotFoundError", "StoreError"]


class LeangraphError(Exception):
    """The base class. The message names the cause and the next step.

    Attributes:
        written: What became of the write that failed. It is `False` if nothing was written, and
            `True` if the write was committed before the failure. It is `None` if that is not
            known, as when a connection breaks during a commit, or if the call was a read.
    """

    written: bool | None = None

    def __init__(self, *args: object, written: bool | None = None) -> None:
        super().__init__(*args)
        self._reports_write = written is not None
        if written is not None:
            self.written = written

    @property
    def reason(self) -> str:
        """The message without the sentence that says what became of the write."""
        return super().__str__()

    def write_report(self) -> str:
        """The message for a caller who was writing: the reason, and what became of the write."""
        outcome = {
            False: "Nothing was written.",
            True: "The write itself was saved.",
            None: "The write may or may not have been saved; look before you repeat it.",
        }[self.written]
        return self.reason + ("\n" if "\n" in self.reason else " ") + outcome

    def __str__(self) -> str:
        return self.write_report() if getattr(self, "_reports_write", False) else self.reason


class InputError(LeangraphError, ValueError):
    """An argument or setting is malformed or past a limit."""

    written: bool | None = False


class NotFoundError(LeangraphError, LookupError):
    """A named entity, fact, revision or backup does not exist."""

    written: bool | None = False


class ConflictError(LeangraphError):
    """The write clashes with what is stored now."""

    written: bool | None = False


class StoreError(LeangraphError):
    """The store cannot be read or written. A store sets `written` when it knows."""
