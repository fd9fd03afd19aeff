"""pytest suites for your own `Store` or `Searcher`. Subclass one and give it its fixture:

class TestMyStore(StoreConformance):
    @pytest.fixture
    def store(self):
        return MyStore()
"""

import pytest

_SUITES = ("_history", "_reading", "_searcher", "_under_graph", "_writing")
pytest.register_assert_rewrite(*(f"{__name__}.{suite}" for suite in _SUITES))

from leangraph.testing._history import HistoryTests  # noqa: E402
from leangraph.testing._reading import ReadingTests  # noqa: E402
from leangraph.testing._searcher import SearcherConformance  # noqa: E402
from leangraph.testing._under_graph import UnderGraphTests  # noqa: E402
from leangraph.testing._writing import WritingTests  # noqa: E402

__all__ = ["SearcherConformance", "StoreConformance"]


class StoreConformance(ReadingTests, WritingTests, HistoryTests, UnderGraphTests):
    """Every promise of the Store seam. It needs a fixture `store`: a new, empty Store."""
