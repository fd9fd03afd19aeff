"""Pairs the texts that an outside edit added with the similar texts that it removed."""

from collections.abc import Iterator, Sequence

# A file that was replaced whole must not cost a comparison of every text with every other.
_COMPARISONS = 1_000_000
_FEWEST_NEIGHBOURS = 10
_RESEMBLANCE = 60


def _neighbours(
    new: Sequence[str], lost: Sequence[str]
) -> Iterator[tuple[str, int, Sequence[str]]]:
    """Yield each new text, the index of the first lost text near it, and those lost texts."""
    reach = max(_FEWEST_NEIGHBOURS, _COMPARISONS // len(new))
    for at, text in enumerate(new):
        middle = at * len(lost) // len(new)
        start = max(middle - reach, 0)
        yield text, start, lost[start : middle + reach]


def corrections(new: Sequence[str], lost: Sequence[str]) -> dict[int, int]:
    """By index, the lost text that each new one equals but for typing errors, one to one."""
    if not new or not lost:
        return {}
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    pairs = []
    for at, (text, start, near) in enumerate(_neighbours(new, lost)):
        errors = min(len(text) // 4, 2 + len(text) // 20)
        alike = process.extract(text, near, scorer=OSA.distance, score_cutoff=errors, limit=20)
        pairs += [(distance, abs(start + n - at), at, start + n) for _, distance, n in alike]
    found: dict[int, int] = {}
    used = set()
    for _, _, at, source in sorted(pairs):
        if at not in found and source not in used:
            found[at] = source
            used.add(source)
    return found


def resemblances(new: Sequence[str], lost: Sequence[str]) -> dict[int, int]:
    """By index, the lost text that each new one is most like, if they have much in common."""
    if not new or not lost:
        return {}
    from rapidfuzz import fuzz, process

    return {
        at: start + best[2]
        for at, (text, start, near) in enumerate(_neighbours(new, lost))
        if (best := process.extractOne(text, near, scorer=fuzz.ratio, score_cutoff=_RESEMBLANCE))
    }
