from contextlib import closing

import pytest

from leangraph._stores.team.store import TeamStore
from leangraph.testing import StoreConformance


class TestTeamStore(StoreConformance):
    @pytest.fixture
    def store(self, tmp_path):
        with closing(TeamStore(tmp_path / ".leangraph")) as store:
            yield store
