"""Lets a store that is far away answer many reads in one round trip."""

from collections.abc import Callable
from typing import TypeVar

from leangraph.protocols import Reader

T = TypeVar("T")


def batched(reader: Reader, reads: Callable[[], T]) -> T:
    """What `reads()` returns, with as few round trips as this Reader can manage.

    A Reader with the method `batched` calls `reads` as a trial: it finds nothing for each question
    that is new, and afterwards fetches all their answers at once. It repeats this until no question
    is new. So `reads`, and any view that it reads through, must keep nothing from call to call.
    """
    method = getattr(reader, "batched", None)
    return method(reads) if method else reads()
