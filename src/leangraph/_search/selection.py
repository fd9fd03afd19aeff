"""Which of the scored hits are worth their tokens."""

from leangraph.results import Hit

# A hit that scores below this share of the best one is left out.
CUTOFF = 0.25
# An archived fact goes before the current ones that score below this share of it.
_ARCHIVE_LEAD = 0.7


def strong(current: list[Hit], archived: list[Hit], cutoff: float = CUTOFF) -> list[Hit]:
    """The hits of both lists, each best first, that score at least `cutoff` times the best."""
    least = cutoff * max((hit.score for hit in current[:1] + archived[:1]), default=0.0)
    current, archived = ([h for h in hits if h.score >= least] for hits in (current, archived))
    if not archived:
        return current
    lead = sum(hit.score >= _ARCHIVE_LEAD * archived[0].score for hit in current)
    return [*current[:lead], *sorted(current[lead:] + archived, key=lambda hit: -hit.score)]
