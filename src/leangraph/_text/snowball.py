"""Snowball's stemmers, compiled if PyStemmer is installed and in pure Python otherwise."""

import threading
from functools import cache

_local = threading.local()


@cache
def algorithms() -> frozenset[str]:
    import snowballstemmer

    return frozenset(snowballstemmer.algorithms())


def snowball_stem(word: str, algorithm: str) -> str:
    # A stemmer has internal state, so each thread gets its own.
    if not hasattr(_local, algorithm):
        import snowballstemmer  # Without PyStemmer this is slow, and a write does not need it.

        setattr(_local, algorithm, snowballstemmer.stemmer(algorithm))
    return str(getattr(_local, algorithm).stemWord(word))
