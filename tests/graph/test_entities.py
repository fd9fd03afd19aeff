import pytest

from leangraph import ConflictError, NotFoundError


@pytest.fixture
def shop(graph):
    with graph.transaction() as tx:
        tx.create_entity("shop-backend", "service", ["NestJS API", "2025-11-20: left MySQL"])
        tx.archive(tx.find_fact("shop-backend", "left MySQL").id)
        tx.create_entity("shop-app", "app", ["iOS client"])
        tx.create_entity("RULE no Friday deploys", "note", ["Ask the on-call first", "Since 2024"])
        tx.create_entity("release 2.4", "pending", ["apps still call the old endpoint"])
        tx.relate("shop-app", "talks_to", "shop-backend")
        tx.relate("release 2.4", "blocks", "shop-backend")
        tx.relate("RULE no Friday deploys", "applies_to", "shop-backend")
    return graph


def test_opening_shows_rules_and_pending_work_first(shop):
    assert str(shop.open_entities(["Shop Backend"], related=True)).splitlines() == [
        "## rules and pending work",
        "- RULE no Friday deploys -applies_to-> shop-backend",
        "  › Ask the on-call first (+1 more)",
        "- release 2.4 -blocks-> shop-backend",
        "  › apps still call the old endpoint",
        "## shop-backend [service] (1 archived)",
        "- NestJS API",
        "## relations",
        "- shop-app -talks_to-> shop-backend",
    ]


def test_an_unknown_name_gets_suggestions(shop):
    assert (
        str(shop.open_entities(["shop-backnd"]))
        == 'No entity "shop-backnd". Did you mean: shop-backend?'
    )


def test_a_write_never_guesses_a_name(shop):
    with pytest.raises(NotFoundError, match="Did you mean: shop-backend"):
        shop.delete_entity("Shop Backend")


def test_paging_through_a_large_entity_shows_every_fact_once(graph):
    facts = [f"fact number {n} " + "padding " * 8 + "end" for n in range(60)]
    graph.create_entity("big", "thing", facts)
    seen, offset = [], 0
    while offset is not None:
        lines = str(graph.open_entities(["big"], offset=offset, max_tokens=200)).splitlines()
        seen += [line[2:] for line in lines if line.startswith("- ")]
        offset = (
            int(lines[-1].split("offset=")[1].split(",")[0]) if "offset=" in lines[-1] else None
        )
    assert seen == facts
    assert [f.text for f in graph.open_entities(["big"], query="59").entities[0].facts] == facts[
        59:
    ]


def test_a_rename_keeps_ids_archive_and_relations(shop):
    before = shop.open_entities(["shop-backend"]).entities[0]
    shop.update_entity("shop-backend", new_name="api")
    after = shop.open_entities(["api"]).entities[0]
    assert (after.entity.id, after.facts[0].id) == (before.entity.id, before.facts[0].id)
    assert (after.archived, len(after.relations)) == (1, 3)
    with pytest.raises(ConflictError, match="exists"):
        shop.update_entity("api", new_name="shop-app")


def test_a_reused_name_inherits_nothing(shop):
    shop.delete_entity("shop-backend")
    shop.create_entity("shop-backend", "service")
    view = shop.open_entities(["shop-backend"]).entities[0]
    assert (view.facts, view.relations, view.archived) == ((), (), 0)


def test_creating_an_existing_entity_says_what_was_not_stored(shop):
    outcome = shop.create_entity("shop-app", "app", ["iOS client", "new one", "new two"])
    assert outcome.revision is None
    assert "2 new facts not stored" in str(outcome)


def test_both_ends_of_a_relation_must_exist(shop):
    with pytest.raises(NotFoundError, match=r'"nothing".*"nowhere"'):
        shop.relate("nothing", "uses", "nowhere")


def test_merging_entities_joins_facts_and_relations(shop):
    shop.remember("NestJS API", entity="shop-app", tags=["twin"])
    shop.merge_entities("shop-app", "shop-backend")
    view = shop.open_entities(["shop-backend"]).entities[0]
    assert [(f.text, f.tags) for f in view.facts] == [("NestJS API", ("twin",)), ("iOS client", ())]
    assert {relation.type for relation in view.relations} == {"blocks", "applies_to"}
    assert shop.entity("shop-app") is None


def test_relations_are_followed_to_a_depth(shop):
    assert len(shop.related("shop-app")) == 1
    assert len(shop.related("shop-app", depth=2)) == 3


def test_an_index_too_large_for_its_budget_still_names_every_type(graph):
    with graph.transaction() as tx:
        for n in range(150):
            tx.create_entity(f"ticket-with-a-long-name-{n}", "ticket")
        tx.create_entity("shop", "project")
        tx.relate("ticket-with-a-long-name-77", "belongs_to", "shop")
    text = str(graph.index(max_tokens=120))
    assert "[ticket] 150: ticket-with-a-long-name-77 (0)" in text
    assert "[project] 1: shop (0)" in text
    assert "entityType" in text
    assert len(graph.index(type="Ticket")) == 150


def test_an_empty_memory_names_its_location(graph):
    for answer in (
        graph.index(),
        graph.recall("x"),
        graph.search_entities("x"),
        graph.open_entities(["x"]),
    ):
        assert f"{graph.location} is empty" in str(answer)
