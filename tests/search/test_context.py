"""What an agent is told for a prompt, and for a write."""

import logging

import pytest

import leangraph
from leangraph import HybridSearcher
from leangraph.integrations import AsyncGraph
from tests.support.bag_of_words import BagOfWords

FACTS = [
    "Tags that start with v can trigger a release",
    "You should do a dry run before any migration",
    "The integration tests need the database container running",
]


@pytest.fixture(params=["words", "meaning"])
def graph(request):
    searcher = HybridSearcher(BagOfWords()) if request.param == "meaning" else None
    graph = leangraph.open(":memory:", searcher=searcher)
    for text in FACTS:
        graph.remember(text)
    return graph


def told(graph, prompt, **options):
    return [hit.fact.text for hit in graph.context(prompt, strict=True, **options).hits]


@pytest.mark.parametrize(
    "prompt",
    [
        "do it",
        "ok, can you do that?",
        "<task-notification>integration tests need the database</task-notification> see the tests",
        "<system-reminder>The integration tests need the database.</system-reminder>",
        '<ide_selection file="a">integration tests</ide_selection><a-b>database</a-b>',
    ],
)
def test_filler_and_machine_made_prompts_bring_nothing(graph, prompt):
    assert told(graph, prompt) == []


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "<system-reminder>a dry run</system-reminder>\n{}",
        "<user_query>{}</user_query>",
        "{} <a-b>",
    ],
)
def test_what_the_user_typed_is_answered(graph, form):
    assert told(graph, form.format("what do the integration tests need?")) == [FACTS[2]]


def test_one_shared_word_is_not_enough_by_words():
    graph = leangraph.open(":memory:")
    graph.remember(FACTS[0])
    assert told(graph, "write a poem about the release of a caged bird") == []


def test_a_fact_that_was_given_makes_no_room_for_a_weaker_one(graph):
    [hit] = graph.context("integration tests need a release", strict=True).hits
    assert told(graph, "integration tests need a release", exclude=[hit.fact.id]) == []


def test_an_archived_fact_that_is_the_only_answer_is_given(graph):
    graph.archive(graph.recall("database container").hits[0].fact.id)
    assert "(archived) The integ" in str(graph.context("database container?", strict=True))


def test_a_fact_that_is_given_unasked_goes_out_with_its_correction():
    graph = leangraph.open(":memory:")
    graph.remember("The integration tests need the database container running")
    new = graph.remember("The database container is gone now; tests use SQLite").fact
    prompt = "do the integration tests need the database container running?"
    assert graph.context(prompt, strict=True).hits[0].fact == new


def test_a_write_names_what_it_may_outdate_across_entities_and_hides_nothing(graph):
    saved = graph.remember("The integration tests no longer need the database", entity="ci")
    [old] = saved.similar
    assert old.text == FACTS[2]
    assert (old.id in str(saved), [hint.older for hint in saved.corrections]) == (True, [old])
    assert [(pair.fact, pair.older) for pair in graph.corrections(saved.fact.id)] == [
        (saved.fact, old)
    ]
    assert f"(newer) {saved.fact.text}" in str(graph.recall("integration tests"))
    assert graph.remember("Lunch comes at noon").similar == ()


async def test_an_async_write_has_its_hints_too(graph):
    saved = await AsyncGraph(graph).remember(
        "Now the integration tests need no database", entity="ci"
    )
    assert [fact.text for fact in saved.similar] == [FACTS[2]]


def test_a_failing_embedder_does_not_fail_a_saved_write():
    graph = leangraph.open(":memory:", searcher=HybridSearcher(lambda texts: 1 / 0))
    assert graph.remember("saved all the same").revision == 1


def test_a_change_to_another_named_entity_is_no_correction(graph):
    graph.remember("listens on port 80", entity="billing")
    graph.remember("after the clash with the proxy the port is now 90", entity="search")
    found = graph.recall("which port does billing use?", cutoff=0)
    assert (found.hits[0].fact.entity, "newer" in str(found)) == ("billing", False)


@pytest.mark.parametrize("method", ["recall", "context"])
def test_messages_do_not_crowd_out_a_saved_fact(graph, method):
    graph.remember("has a peanut allergy, so no satay for dinner", entity="user")
    turns = [{"role": "user", "content": f"dinner ideas {n}"} for n in range(300)]
    graph.add_messages(turns, session="chat")
    assert "peanut" in str(getattr(graph, method)("dinner ideas", max_tokens=60))


def test_an_updated_value_in_a_chat_comes_before_the_old_one(graph):
    for day, text in enumerate(["My gym locker code is 1234.", "My locker code is now 9876."], 1):
        turn = {"role": "user", "content": text, "created_at": f"2026-03-0{day}T10:00:00Z"}
        graph.add_messages([turn], session=f"day {day}")
    assert "9876" in graph.context("what is my locker code?").hits[0].fact.text


def test_a_message_about_tonight_does_not_bring_all_that_was_saved_today(graph):
    graph.remember("likes to cook risotto")
    assert [hit.fact.text for hit in graph.context("cook tonight?").hits] == [
        "likes to cook risotto"
    ]


def chat(*said, similarity=None):
    """A graph of messages. With `similarity`, each is that near to any other text."""

    def embed(texts):
        return [[similarity, (1 - similarity**2) ** 0.5] if t in said else [1, 0] for t in texts]

    graph = leangraph.open(":memory:", searcher=similarity and HybridSearcher(embed))
    for text in said:
        graph.add_messages([{"role": "user", "content": text}], session=text)
    return graph


@pytest.mark.parametrize("similarity", [None, 0.25])
@pytest.mark.parametrize(
    "prompt",
    ["what is 2+2", "what is 400 * 2?", "2 squared", "Who wrote Hamlet?", "tell a joke"],
)
def test_a_general_question_brings_no_small_talk(prompt, similarity):
    graph = chat("I have 2 kids", "The rent is 400 a month", similarity=similarity)
    assert graph.context(prompt).text == ""


@pytest.mark.parametrize(
    "prompt", ["What should I cook tonight?", "What are some snacks?", "Что приготовить на ужин?"]
)
@pytest.mark.parametrize(("similarity", "given"), [(0.14, True), (0.05, False)])
def test_a_personal_request_reaches_a_distant_fact_but_not_any(prompt, similarity, given):
    said = ["Peanuts make me ill, I carry an epipen", *(f"Small talk {n}" for n in range(40))]
    assert bool(chat(*said, similarity=similarity).context(prompt).hits) is given


@pytest.mark.parametrize(
    ("prompt", "similarity"), [("Who is the landlord?", 0.4), ("400", None), ("The rent?", 0.05)]
)
def test_a_general_question_gets_what_is_near_it_or_has_its_words(prompt, similarity):
    assert "rent" in chat("The rent is 400 a month", similarity=similarity).context(prompt).text


def test_one_shared_word_is_enough_for_a_personal_request():
    graph = chat("I never stay in a hotel with a casino", *(f"Small talk {n}" for n in range(60)))
    assert "casino" in graph.context("Recommend a quiet, cheap hotel near Reno airport").text


def test_a_fact_is_given_unasked_for_the_task_that_it_names(graph):
    graph.remember("Python 3.9 is the oldest supported", when="modernize syntax")
    assert told(graph, "modernize syntax") == ["Python 3.9 is the oldest supported"]


def test_debug_logging_shows_what_was_recalled_and_why(graph, caplog):
    with caplog.at_level(logging.DEBUG, "leangraph"):
        graph.context("integration tests")
    assert FACTS[2] in caplog.text
    assert "relevance +" in caplog.text


def test_a_short_lived_process_goes_by_words_until_the_vectors_are_ready(tmp_path):
    path = tmp_path / "memory.jsonl"
    leangraph.open(path).create_entity("a", "x", ["drives a car", *(f"fact {n}" for n in range(9))])
    found = [
        bool(
            leangraph.open(path, searcher=HybridSearcher(BagOfWords(), embed_at_most=4))
            .recall("automobile")
            .hits
        )
        for _ in range(3)
    ]
    assert found == [False, False, True]
