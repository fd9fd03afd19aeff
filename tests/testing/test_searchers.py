import pytest

from leangraph import HybridSearcher
from leangraph._search.lexical import LexicalSearcher
from leangraph.testing import SearcherConformance
from tests.support.bag_of_words import BagOfWords


class TestBuiltInSearchers(SearcherConformance):
    @pytest.fixture(params=["lexical", "hybrid"])
    def searcher(self, request):
        return LexicalSearcher() if request.param == "lexical" else HybridSearcher(BagOfWords())
