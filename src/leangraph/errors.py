"""Every error that leangraph raises on purpose."""

__all__ = ["ConflictError", "InputError", "LeangraphError", "NotFoundError", "StoreError"]


class LeangraphError(Exception):
    """The base class. The message names the cause and the next step."""


class InputError(LeangraphError, ValueError):
    """An argument or setting is malformed or past a limit. Nothing was written."""


class NotFoundError(LeangraphError, LookupError):
    """A named entity, fact, revision or backup does not exist."""


class ConflictError(LeangraphError):
    """The write clashes with what is stored now. Nothing was written."""


class StoreError(LeangraphError):
    """The store cannot be read or written."""
