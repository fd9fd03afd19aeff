"""The error for an extra that is not installed."""

from importlib.util import find_spec

from leangraph.errors import LeangraphError


class MissingExtraError(LeangraphError, ImportError):
    """An optional dependency is not installed."""


def require(extra: str, *modules: str) -> None:
    """Raise, with the install command, unless these modules can be imported."""
    for module in modules:
        try:
            found = find_spec(module) is not None
        except (ImportError, ValueError):
            found = False
        if not found:
            error = MissingExtraError(
                f"This needs leangraph's {extra} extra ({module} is missing). "
                f'In your clone of leangraph, run: pip install ".[{extra}]"'
            )
            error.name = module
            raise error
