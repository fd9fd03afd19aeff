"""Questions that are answered by time."""

from datetime import UTC, date, datetime, timedelta

import pytest

from leangraph._text.dates import named_periods

NOW = datetime.now(UTC)
OLDEST, NEWEST = "the deployment of v1 went well", "deployed v3 after the refund bug"


@pytest.fixture
def deployed(graph):
    for days, text in {20: "ran the deployment of v2", 2: NEWEST, 70: OLDEST}.items():
        graph.remember(text, entity="shop", occurred_at=NOW - timedelta(days))
    graph.remember("A deployment needs two approvals", entity="shop")
    return graph


def first(found):
    return [hit.fact.text for hit in found.hits[:1]]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("most recent deployment", NEWEST),
        ("What was the shop's last deployment?", NEWEST),
        ("when was the last time we deployed?", NEWEST),
        ("what did we do last?", NEWEST),
        ("when did we first deploy?", OLDEST),
        ("earliest deployment", OLDEST),
        ("the first deployment in the past month", "ran the deployment of v2"),
    ],
)
def test_the_last_or_first_of_something_is_found_by_time(deployed, question, answer):
    assert first(deployed.recall(question)) == first(deployed.context(question)) == [answer]


def test_an_event_saved_without_a_time_counts_from_when_it_was_written(deployed):
    deployed.remember("deployed v4", entity="shop")
    assert first(deployed.recall("latest deployment")) == ["deployed v4"]


def test_the_last_of_something_unknown_is_not_known(deployed):
    assert not deployed.recall("most recent earthquake").hits


@pytest.mark.parametrize(
    "question",
    ["what is the first argument?", "the last hook", "which hook runs first?", "her last name"],
)
def test_last_and_first_in_another_sense_do_not_sort_by_time(graph, question):
    for text in ("an argument has a name", "the last hook runs twice", "a hook runs with a name"):
        graph.remember(text)
    assert not any("date" in hit.signals for hit in graph.recall(question).hits)


def test_a_recap_of_a_month_gives_its_facts(graph):
    graph.remember("moved to Postgres", occurred_at=NOW.replace(day=1) - timedelta(10))
    graph.remember("the cache holds 64 MB")
    found = graph.recall("give me a recap of last month")
    assert [hit.fact.text for hit in found.hits] == ["moved to Postgres"]


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("the past week", "2026-01-24", "2026-01-31"),
        ("the last two weeks", "2026-01-17", "2026-01-31"),
        ("two months ago", "2025-11", "2025-11"),
    ],
)
def test_a_span_counts_back_from_today(phrase, start, end):
    periods = named_periods(phrase, date(2026, 1, 31))
    assert (periods[0], periods[-1]) == (start, end)
