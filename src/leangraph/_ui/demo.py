"""A made-up memory of a web shop, as a few coding agents would have left it."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from leangraph import _open
from leangraph._clients.events import Moment
from leangraph._hooks.conversation import for_action, for_prompt
from leangraph._hooks.log import Entry
from leangraph._model import now
from leangraph._text.tokens import estimate_tokens
from leangraph.protocols import Graph


@contextmanager
def demo_graph() -> Iterator[Graph]:
    """A throwaway Graph with something for every view, and a folder for the code that it cites."""
    with TemporaryDirectory() as root, _open.open(":memory:", root=root) as graph:
        _settle(graph.using(agent="claude-code", session="first-survey"))
        _work(
            graph.using(agent="claude-code", session="double-charge"),
            graph.using(agent="codex", session="tune-timeouts"),
            graph.using(agent="cursor", session="mobile-flags"),
        )
        _outdate(graph.using(agent="claude-code", session="checkout-limits"), Path(root))
        yield graph


def demo_log(graph: Graph) -> list[Entry]:
    """What the hook's own code answers in a made-up conversation on the demo graph."""
    brief = graph.brief()
    given = [hit.fact.id for hit in brief.hits]
    answers = [
        (9, Moment.START, brief),
        (8, Moment.PROMPT, for_prompt(graph, "why do shoppers see old prices?", given)),
        (2, Moment.REFUSAL, for_action(graph, "git push --force origin main")),
    ]
    return [
        Entry(
            time=(now() - timedelta(minutes=ago)).timestamp(),
            client="codex",
            conversation="stale-prices",
            folder="~/shop",
            moment=moment,
            tokens=estimate_tokens(str(found)),
            facts={hit.fact.id: dict(hit.signals) for hit in found.hits},
        )
        for ago, moment, found in answers
    ]


def _outdate(graph: Graph, root: Path) -> None:
    code = root / "cart.py"
    code.write_text("MAX_CART_ITEMS = 50\n", encoding="utf-8")
    graph.remember("A cart holds at most 50 items", entity="checkout", cites=["cart.py:1"])
    code.write_text("MAX_CART_ITEMS = 200\n", encoding="utf-8")
    graph.remember("Deploys are frozen for the spring sale", entity="ci-pipeline", expires_at="3d")
    graph.remember("Sessions last 14 days and renew on use", entity="auth")


def _day(ago: int) -> str:
    return (now() - timedelta(days=ago)).date().isoformat()


def _settle(graph: Graph) -> None:
    data = tomllib.loads(Path(__file__).with_name("demo.toml").read_text(encoding="utf-8"))
    days = [_day(ago) for ago in range(100)]
    with graph.transaction() as tx:
        for type_, entities in data["entities"].items():
            for name, facts in entities.items():
                tx.create_entity(name, type_, [fact.format(*days) for fact in facts])
        for relation in data["relations"]:
            tx.relate(*relation.split())


def _work(claude: Graph, codex: Graph, cursor: Graph) -> None:
    def fact(entity: str, part: str) -> str:
        return claude.find_fact(entity, part).id

    codex.archive(fact("payments", "Released 3.8"), fact("payments", "Released 3.9"))
    cursor.remember("Prefers small pull requests, with the test first", kind="preference")
    with claude.transaction() as tx:
        rule = tx.remember(
            "Retry a failed charge only with its original idempotency key",
            entity="payments",
            kind="rule",
            tags=["retries"],
            importance=5,
            pinned=True,
            before=["scripts/recharge.sh"],
        )
        tx.link(rule.fact.id, "caused_by", fact("double-charge", "charged twice"))
    claude.link(fact("stale-prices", "old prices"), "caused_by", fact("redis", "cached for"))
    claude.remember(
        "Never force a push; open a pull request instead", kind="rule", before=["git push --force*"]
    )
    codex.remember(
        "The API client is generated: change api/schema.yaml, then run make client",
        entity="gateway",
        kind="rule",
        before=["edit:api/generated/**"],
    )
    cursor.relate("mobile-app", "uses", "flags")
    codex.create_entity("search-index", "datastore", ["Second copy of the product index"])
    cursor.remember(f"{_day(0)} Dry run on staging took 11 minutes", entity="postgres-18")
    claude.remember(
        "Deploys go out with scripts/release.sh --canary, never by hand",
        entity="ci-pipeline",
        replaces=fact("ci-pipeline", "make deploy"),
        tags=["deploy"],
        importance=4,
    )
    codex.update(
        fact("payments", "times out"),
        text="A charge times out after 8 s and is retried twice",
        tags=["retries"],
    )
