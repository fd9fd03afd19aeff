import pytest

from leangraph.integrations import Namespaces


@pytest.fixture
def users(location):
    """Two users who each have a secret. Only one graph stays open, so most calls reopen theirs."""
    with Namespaces(location, max_open=1) as users:
        for name, drink in (("alice", "oolong"), ("bob", "espresso")):
            with users.open(name) as graph:
                graph.remember(f"favourite drink is {drink}", entity=f"{name}-profile")
        yield users


@pytest.fixture
def shop(graph):
    graph.remember("deploy with scripts/release.sh", entity="shop-backend", tags=["ops"])
    graph.remember("deploy through the app stores", entity="shop-app", metadata={"ticket": 7})
    graph.remember("never deploy on a Friday", kind="rule", occurred_at="2026-03-02")
    graph.remember("invoices are numbered by year", entity="billing")
    return graph


@pytest.fixture
def crowded(shop):
    """The shop, with more facts than an adapter's budget holds."""
    with shop.transaction() as tx:
        for number in range(60):
            tx.remember(f"shelf {number} holds spare parts for older models", entity="warehouse")
    return shop
