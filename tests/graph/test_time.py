"""Keys, expiry, days and time zones."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

import leangraph
from leangraph import InputError, Source
from leangraph._text.dates import named_periods

NOW = datetime.now(UTC)


def texts(answer):
    return [hit.fact.text for hit in answer.hits]


def test_a_key_supersedes_on_the_same_entity_and_scope_only(graph):
    graph.remember("lives in Oslo", entity="ana", key="city", scope="project:a")
    graph.remember("lives in Bern", entity="bo", key="city")
    for city in ("Paris", "Rome", "Paris", "Paris"):
        graph.remember(f"lives in {city}", entity="ana", key="city")
    assert [fact.text[9:] for fact in graph.facts()] == ["Paris", "Bern", "Oslo"]
    assert graph.stats().superseded == 2


def test_parallel_writers_leave_one_fact_with_a_key(graph):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: graph.remember(f"is {n}", entity="a", key="k"), range(12)))
    assert len(graph.facts()) == 1


def test_an_expired_fact_leaves_every_answer_and_stays_in_the_history(graph, monkeypatch):
    graph.remember("the freeze is a policy", entity="shop")
    fact = graph.remember("freeze ends soon", entity="shop", pinned=True, expires_at="1h").fact
    assert "(until " in str(graph.recall("freeze"))
    assert list(graph.facts(expiring=True)) == [fact]
    revision = graph.revision
    monkeypatch.setattr("leangraph._graph.view.now", lambda: NOW + timedelta(days=1))
    answers = (
        *(read("freeze soon") for read in (graph.recall, graph.context, graph.search_entities)),
        *(graph.brief(), graph.facts(), graph.open_entities(["shop"])),
        *graph.records(current=True),
    )
    assert not [answer for answer in answers if "ends soon" in str(answer)]
    assert (graph.stats().facts, graph.revision) == (1, revision)
    assert "ends soon" in str(graph.history())
    assert "ends soon" in str(graph.as_of(revision).facts())


def test_an_expired_fact_can_be_said_again_or_pruned(graph):
    for text in ("again", "gone"):
        graph.remember(text, expires_at=NOW - timedelta(days=1))
    assert graph.remember("again").created
    assert [fact.text for fact in graph.prune().facts] == ["gone"]
    assert [fact.expires_at for fact in graph.facts()] == [None]


@pytest.mark.parametrize(
    ("given", "hours"),
    [("90m", 1.5), ("7d", 168), ("in 2 weeks", 336), ("1d 12h", 36), (timedelta(hours=3), 3)],
)
def test_an_expiry_may_be_a_duration(given, hours):
    fact = leangraph.open(":memory:").remember("x", expires_at=given).fact
    assert (fact.expires_at - fact.created_at) / timedelta(hours=1) == pytest.approx(hours, 1e-3)


@pytest.mark.parametrize("given", ["soon", "7", 7, "999999999y"])
def test_a_bad_expiry_is_named(given):
    with pytest.raises(InputError, match="expires_at"):
        leangraph.open(":memory:").remember("x", expires_at=given)


@pytest.mark.parametrize("when", ["yesterday", "on {day:%d %B}", "on {day}", "in the last 3 days"])
@pytest.mark.parametrize("method", ["recall", "context"])
def test_a_date_alone_lists_that_times_facts(graph, when, method):
    day = NOW.date() - timedelta(days=1)
    graph.remember("Moved the image cache", occurred_at=day)
    graph.remember("Did what we do yesterday", occurred_at=day - timedelta(days=70))
    question = f"what did we do {when.format(day=day)}?"
    assert texts(getattr(graph, method)(question)) == ["Moved the image cache"]


@pytest.mark.parametrize(
    ("phrase", "first", "count"),
    [
        ("the day before yesterday", "2026-03-02", 1),
        ("three days ago", "2026-03-01", 1),
        ("last Wednesday", "2026-02-25", 1),
        ("what did we do on Monday", "2026-03-02", 1),
        ("last week", "2026-02-23", 7),
        ("2 weeks ago", "2026-02-16", 7),
        ("last month", "2026-02", 1),
        ("last year", "2025", 1),
    ],
)
def test_relative_dates(phrase, first, count):
    periods = named_periods(phrase, date(2026, 3, 4))
    assert (periods[0], len(periods)) == (first, count)


def test_a_weekday_in_the_present_tense_is_no_date():
    assert named_periods("can we deploy on Friday?", date(2026, 3, 4)) == []


def test_days_follow_the_graphs_time_zone(location):
    with leangraph.open(location, timezone=timezone(timedelta(hours=-8))) as graph:
        graph.remember("Repaired the freezer", occurred_at="2025-03-03T05:30:00Z")
        graph.remember("Painted the door", occurred_at="2025-03-03")
        assert "(2025-03-02) Repaired" in str(graph.recall("freezer"))
        assert texts(graph.recall("what happened on 2025-03-02?")) == ["Repaired the freezer"]
        assert texts(graph.recall("what happened on 2025-03-03?")) == ["Painted the door"]
        assert [f.text for f in graph.facts(until="2025-03-02")] == ["Repaired the freezer"]
        assert [f.text for f in graph.facts(since="2025-03-03")] == ["Painted the door"]


def test_an_unknown_time_zone_is_named():
    with pytest.raises(InputError, match='No time zone "Mars/Base"'):
        leangraph.open(":memory:", timezone="Mars/Base")


@pytest.mark.parametrize("days", [20, -1, -29])
def test_the_cap_spares_a_deadline_and_a_recent_event(graph, days):
    texts = [f"renew by {NOW.date() + timedelta(days)}", "2020-01-01: launched"]
    outcome = graph.create_entity("shop", "x", [*texts, *(f"part {n}" for n in range(15))])
    assert [fact.text for fact in outcome.archived] == texts[1:]


@pytest.mark.parametrize(
    "only",
    [{"until": "2020-12-31"}, {"session": "old"}, {"metadata": {"topic": ["a"]}}],
    ids=lambda only: next(iter(only)),
)
def test_filters_apply_before_the_limit(graph, only):
    details = {"source": Source(session="old"), "metadata": {"topic": ["a"], "n": 1}}
    old = graph.remember("the cache is red", occurred_at="2020-06-01", **details).fact
    graph.create_entity("many", "x", [f"cache {n}" for n in range(450)])
    assert list(graph.facts(limit=1, **only)) == [old]
    assert texts(graph.recall("cache", limit=1, **only)) == [old.text]
    assert texts(graph.context("cache", **only)) == [old.text]
    assert old not in graph.facts(since="2021-01-01", limit=None)
