"""Views with a scope: several projects in one store."""

import pytest

import leangraph
from leangraph import NotFoundError


@pytest.fixture
def projects(graph):
    shop, blog = graph.using(scope="project:shop"), graph.using(scope="project:blog")
    shop.create_entity("backend", "service", ["is written in Go"])
    blog.create_entity("backend", "service", ["is written in Ruby"])
    shop.create_entity("redis", "cache")
    shop.relate("backend", "uses", "redis")
    graph.remember("likes short answers", entity="user")
    return shop, blog


def everything(view):
    answers = (
        view.recall("backend written uses redis short answers", cutoff=0),
        view.context("what is the backend written in?"),
        view.search_entities("backend written redis cache"),
        view.open_entities(["backend", "reddis"]),
        view.related("backend"),
        view.index(),
        view.facts(),
        view.brief(),
    )
    return "\n".join(map(str, (*answers, *view.records(current=True)))).replace("Found nowhere", "")


def test_a_project_sees_its_own_facts_and_the_global_ones(graph, projects):
    shop, blog = projects
    assert [word in everything(shop) for word in ("Go", "Ruby", "-uses->", "short")] == [1, 0, 1, 1]
    assert [word in everything(blog) for word in ("Go", "Ruby", "redis", "short")] == [0, 1, 0, 1]
    assert (blog.stats().entities, shop.stats().entities, graph.stats().facts) == (2, 3, 3)


def test_a_name_of_another_project_is_unknown_and_not_suggested(projects):
    with pytest.raises(NotFoundError, match=r'^No entity "redis"\.$'):
        projects[1].add_facts("redis", ["holds sessions"])
    assert "Created" in str(projects[1].create_entity("redis", "cache"))
    assert projects[1].entity("redis")
    assert not projects[1].related("backend").items


def test_older_scopes_are_read_and_the_first_is_written(graph):
    graph.remember("an old note", scope="project:shop")
    view = graph.using(scope=["project:shop@1", "project:shop"])
    assert view.remember("a new note").fact.scope == "project:shop@1"
    assert len(view.facts()) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda view: view.delete_entity("backend"),
        lambda view: view.update_entity("backend", new_name="server"),
        lambda view: view.update_entity("backend", new_name="redis"),
        lambda view: view.create_entity("api", "x") and view.merge_entities("backend", "api"),
    ],
)
def test_a_project_changes_only_its_own_part_of_a_shared_name(projects, change):
    shop, blog = projects
    before = str(shop.open_entities(["backend", "redis"])), str(shop.index())
    change(blog)
    assert blog.entity("backend") is None
    assert (str(shop.open_entities(["backend", "redis"])), str(shop.index())) == before


def test_a_relation_that_two_projects_made_outlives_one_of_them(graph, projects):
    shop, blog = projects
    blog.create_entity("redis", "cache")
    assert blog.relate("backend", "uses", "redis").revision
    shop.unrelate("backend", "uses", "redis")
    assert [view.stats().relations for view in (shop, blog, graph)] == [0, 1, 1]


def test_each_project_has_its_own_count_cap(graph):
    for scope in ("project:a", "project:b"):
        facts = [f"2020-01-{n + 1:02}: event in {scope}" for n in range(10)]
        assert not graph.using(scope=scope).create_entity("backend", "x", facts).archived


def test_scopes_survive_reopening_and_a_hand_edit(tmp_path):
    path = tmp_path / "memory.jsonl"
    leangraph.open(path).using(scope="project:a").create_entity("redis", "cache")
    path.write_text(path.read_text("utf-8").replace("cache", "store"), "utf-8")
    graph = leangraph.open(path)
    assert graph.using(scope="project:a").entity("redis").type == "store"
    assert graph.using(scope="project:b").entity("redis") is None
