from contextlib import closing

import pytest

from leangraph import Limits
from leangraph._open import open_store
from leangraph.testing import StoreConformance


class TestEveryStore(StoreConformance):
    @pytest.fixture
    def store(self, location):
        with closing(open_store(location, "default", Limits())) as store:
            yield store
