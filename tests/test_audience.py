"""A text reaches only the projects and people that it was saved for, whatever else happens."""

import json
import random

import pytest

from leangraph._model import GLOBAL, Entity, Fact, Relation
from tests.support.audience import World

NAMES = ["User", "billing"]
STEPS = 60


def _order(fact):
    """Ids are random, so they must not decide what a seed picks."""
    return fact.text, fact.entity, fact.scope == GLOBAL, bool(fact.layer)


class Work:
    """One random action from one seat. Each method is a kind of action."""

    def __init__(self, world, rng, seat):
        self.world, self.rng, self.seat, self.pick = world, rng, seat, rng.choice
        self.cli = lambda *words: world.cli(seat, *words)
        self.tool = lambda *names, **arguments: world.tool(seat, *names, **arguments)
        records = seat.records()
        self.facts = sorted((r for r in records if isinstance(r, Fact)), key=_order)
        self.relations = sorted(
            (r for r in records if isinstance(r, Relation)), key=lambda r: r.key
        )
        self.names = sorted(r.name for r in records if isinstance(r, Entity) and ":" not in r.name)
        self.scope = GLOBAL if rng.random() < 0.15 else None
        self.share = (seat in world.clones and not self.scope and rng.random() < 0.4) or None
        self.flags = ["--scope", GLOBAL] * bool(self.scope) + ["--share"] * bool(self.share)
        self.stated = {"scope": self.scope, "share": self.share}

    def said(self, text):
        self.world.allow(text, self.seat, **self.stated)
        return text

    def text(self):
        """Texts are alike, so that hints compare them. Some repeat another project's."""
        is_repeat = self.world.count and self.rng.random() < 0.2
        marker = f"zq{self.rng.randint(1, self.world.count):04}" if is_repeat else None
        return self.said(f"The user deploys billing with {marker or self.world.marker()}")

    def name(self):
        return self.said(self.pick([*NAMES, *NAMES, "service zq9001"]))

    def beside(self, fact, text):
        self.world.allow(text, self.seat, fact.scope, share=bool(fact.layer))
        return text

    def some_id(self):
        """Tools are given the ids of other projects' facts too."""
        everyone = list(self.world.facts.values())
        return self.pick(self.pick([self.facts, everyone]) or self.facts).id

    def add(self):
        text, name, stated = self.text(), self.name(), self.stated
        entity = {"name": name, "entityType": "service", "observations": [text]}
        addition = {"entityName": name, "contents": [text], "key": self.pick([None, "way"])}
        ways = [
            lambda: self.cli("add", text, *self.flags),
            lambda: self.cli("add", text, "--entity", name, "--key", "way", *self.flags),
            lambda: self.tool("remember", content=text, entity=name, **stated),
            lambda: self.tool("memory_add", text=text, **stated),
            lambda: self.tool("create_entities", entities=[entity | stated]),
            lambda: self.tool("add_observations", observations=[addition | stated]),
            lambda: self.tool("create_entities", "reference", entities=[entity]),
            lambda: self.cli("create", name, "service", *self.flags),
        ]
        self.pick(ways)()

    def load(self):
        entity = {"type": "entity", "name": self.name(), "entityType": "service"}
        path = self.world.root / "import.jsonl"
        path.write_text(json.dumps({**entity, "observations": [self.text()]}), encoding="utf-8")
        self.cli("import", path, *self.flags)

    def relate(self):
        one, other = (self.said(self.pick(self.names or NAMES)) for _ in range(2))
        type_ = self.said(self.pick(["uses", self.world.marker()]))
        if self.pick([True, False]):
            self.cli("relate", one, type_, other, *self.flags)
        else:
            edge = {"from": one, "to": other, "relationType": type_}
            self.tool("create_relations", relations=[edge], **self.stated)

    def link(self):
        one, other = self.pick(self.facts), self.pick(self.facts)
        type_ = self.world.marker()
        self.beside(min(one, other, key=lambda f: (f.scope == GLOBAL, bool(f.layer))), type_)
        if one.layer != other.layer and GLOBAL in (one.scope, other.scope):
            self.world.allow(type_, self.seat, GLOBAL)
        self.world.links.append((one.id, other.id, type_))
        self.cli("link", one.id, type_, other.id)

    def edit(self):
        fact = self.pick(self.facts)
        text = self.beside(fact, f"The user now deploys with {self.world.marker()}")
        ways = [
            lambda: self.cli("update", fact.id, text),
            lambda: self.cli("add", text, "--replaces", fact.id),
            lambda: self.tool("update_memory", id=fact.id, content=text),
            lambda: self.tool("memory_update", id=self.some_id(), importance=5),
            lambda: self.tool("remember", content=text, replaces=fact.id),
        ]
        if sum(other.text == fact.text for other in self.facts) == 1:
            given = {"entityName": fact.entity, "old": fact.text, "text": text}
            ways.append(lambda: self.tool("replace_observation", **given))
        self.pick(ways)()

    def remove(self):
        fact, toolset = self.pick(self.facts), self.pick(["graph", "reference"])
        deletion = {"entityName": fact.entity, "observations": [fact.text]}
        ways = [
            lambda: self.cli(self.pick(["rm", "archive", "purge"]), fact.id),
            lambda: self.tool(self.pick(["forget", "memory_delete"]), id=self.some_id()),
            lambda: self.tool("delete_observations", toolset, deletions=[deletion]),
            lambda: self.tool("merge", ids=[fact.id, self.some_id()]),
        ]
        for relation in self.relations[:1]:
            parts = (relation.subject, relation.type, relation.object)
            ways.append(lambda parts=parts: self.cli("unrelate", *parts))
        self.pick(ways)()

    def reshape(self):
        old, new = self.pick(self.names or NAMES), self.pick([*NAMES, "deploys"])
        ways = [
            lambda: self.cli(self.pick(["rename", "merge-entities"]), old, new),
            lambda: self.cli(self.pick(["rm-entity", "purge"]), old),
            lambda: self.tool("rename_entity", name=old, newName=new),
            lambda: self.tool(
                "delete_entities", self.pick(["graph", "reference"]), entityNames=[old]
            ),
        ]
        self.pick(ways)()

    def move(self):
        fact = self.pick(self.facts)
        loops = [r.type for r in self.relations if r.subject == r.object == fact.entity]
        links = [type_ for *ends, type_ in self.world.links if fact.id in ends]
        self.world.allow(" ".join([fact.entity, fact.text, *loops, *links]), self.seat, share=True)
        self.cli("move", fact.id, "--to", "personal" if fact.layer else "repo")

    def undo(self):
        """Tools are given other projects' revisions too."""
        own = self.seat.revisions[-3:]
        if own and self.pick([True, False]):
            self.cli("undo", self.pick(own))
        else:
            latest = self.seat.workspace.graph.revision
            self.tool("undo", revision=str(max(1, latest - self.rng.randrange(5))))

    def read(self):
        name, query = self.pick(NAMES), "user deploys billing service"
        past = str(self.rng.randint(0, self.seat.workspace.graph.revision))
        commands = [["search", query], ["list"], ["brief"], ["entities"], ["show", "service zq900"]]
        commands += [["history"], ["history", name], ["stats"], ["list", "--as-of", past]]
        self.cli(*self.pick(commands))
        self.tool("history", limit=50, max_tokens=5000)
        calls = [
            *((n, {"query": query}) for n in ("recall", "search_nodes", "memory_search")),
            *((n, {}) for n in ("read_graph", "memory_list", "memory_stats", "consolidate")),
            ("memory_context", {"query": query}),
            ("open_nodes", {"names": [name, "service zq900"], "related": True}),
            ("archived_observations", {"entityName": name}),
            ("history", {"entity": name, "fact": "deploys"}),
            ("history", {"entity": name, "as_of": past}),
        ]
        if self.facts:
            calls += [
                (n, {"id": self.some_id()}) for n in ("memory_get", "find_related", "history")
            ]
        for tool, arguments in self.rng.sample(calls, 4):
            self.tool(tool, **arguments)
        self.tool("read_graph", "reference")


@pytest.fixture
def world(request, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    with World(tmp_path, getattr(request, "param", ".db")) as world:
        yield world


@pytest.mark.parametrize(("seed", "world"), [(1, ".db"), (2, ".jsonl")], indirect=["world"])
def test_a_text_stays_with_its_stated_audience(seed, world):
    rng = random.Random(seed)
    held = {seat: set() for seat in world.seats}
    kinds = (
        ["add"] * 5
        + ["reshape"] * 2
        + [
            "load",
            "relate",
            "link",
            "edit",
            "remove",
            "reshape",
            "move",
            "undo",
        ]
        * 2
    )
    for step in range(1, STEPS + 1):
        seat = rng.choice([*world.seats, world.seats[0]])
        work = Work(world, rng, seat)
        world.facts.update((fact.id, fact) for fact in work.facts)
        getattr(work, rng.choice(kinds) if work.facts else "add")()
        if pulls := step % 20 == 0:
            world.pull(puller := world.clones[step // 20 % 2])
            world.check_files()
        for other in world.seats:
            before, held[other] = held[other], world.holdings(other)
            changed = {seat.folder, puller.folder} if pulls else {seat.folder}
            if other.folder not in changed:
                assert before <= held[other], world.story(f"{other} lost {before - held[other]}")
        if step % 3 == 0:
            Work(world, rng, rng.choice(world.seats)).read()
    world.check_files()
    for seat in world.seats:
        Work(world, rng, seat).read()
    assert sum(map(bool, held.values())) > len(held) / 2


def saved(world, seat, text, *flags):
    world.allow(text, seat)
    return world.cli(seat, "add", text, "--quiet", *flags).strip()


def test_a_link_stays_in_its_project_after_its_facts_are_deleted(world):
    shop, blog = world.seats[0], world.seats[3]
    ids = [saved(world, shop, text) for text in ("One fact", "Another")]
    world.cli(shop, "link", ids[0], "embarrasses", ids[1])
    world.cli(shop, "rm", *ids)
    assert "embarrasses" in world.tool(shop, "history")
    assert "embarrasses" not in world.tool(blog, "history")


def test_an_entity_that_its_creator_deletes_does_not_become_global(world):
    shop, blog, wiki = world.seats[0], world.seats[3], world.seats[5]
    saved(world, shop, "Pays late", "--entity", "Acme")
    fact = saved(world, blog, "Wants a post", "--entity", "Acme")
    world.cli(shop, "rm-entity", "Acme")
    world.cli(blog, "rm", fact)
    assert "Acme" in world.cli(blog, "entities")
    assert "Acme" not in world.cli(wiki, "entities") + world.tool(wiki, "history")


def test_a_move_leaves_another_projects_entity(world):
    shop, blog = world.seats[0], world.seats[3]
    world.cli(blog, "create", "Acme")
    world.cli(shop, "move", saved(world, shop, "Pays late", "--entity", "Acme"), "--to", "repo")
    assert "Acme" in world.cli(blog, "entities")


def test_a_long_shared_import_leaves_out_the_entities_of_personal_facts(world, monkeypatch):
    monkeypatch.setattr("leangraph._graph.bulk._BATCH", 1)
    view = world.seats[0].workspace.view
    fact = Fact(id="", entity="zq0001", text="Avoid him", kind="preference")
    loaded = view.using(share=True).load([Entity(id="", name="zq0001", type="person"), fact])
    assert "is not shared" in str(loaded)
    world.check_files()


def test_a_purge_does_not_name_another_projects_records(world):
    shop, blog = world.seats[0], world.seats[3]
    saved(world, blog, "Pays late", "--entity", "Rival")
    saved(world, shop, "Pays late", "--entity", "Acme")
    answer = world.cli(shop, "purge", "Acme")
    assert "remains in: a record of another scope" in answer
    assert "Rival" not in answer


def test_a_projects_fact_neither_replaces_nor_joins_a_global_one_unasked(world):
    shop, blog = world.seats[0], world.seats[3]
    wide = saved(world, shop, "Uses tabs", "--scope", GLOBAL)
    own = saved(world, shop, "Uses spaces", "--tags", "acme")
    before = blog.records()
    assert "is global" in world.cli(shop, "link", own, "supersedes", wide)
    assert "is global" in world.cli(shop, "update", own, "--replaces", wide)
    for ids in ([wide, own], [own, wide]):
        assert "one scope first" in world.tool(shop, "merge", ids=ids)
    assert blog.records() == before


def test_the_teams_links_keep_their_ends_when_both_stores_have_an_id(world):
    shop = world.seats[0]
    twin, other = saved(world, shop, "In both"), saved(world, shop, "Shared", "--share")
    view = shop.workspace.view
    view.undo(view.move(twin, to="repo").revision)
    view.link(other, "explains", f"repo:{twin}")
    assert [link.target for link in view.links(other)] == [f"repo:{twin}"]
    assert not view.links(twin)
    view.unlink(other, "explains", f"repo:{twin}")
    assert not view.links(other)


def test_deleting_a_relation_that_both_stores_have_says_what_is_left(world):
    shop = world.seats[0]
    saved(world, shop, "Pays late", "--entity", "Acme", "--share")
    for flags in ([], ["--share"]):
        world.cli(shop, "relate", "Acme", "owns", "Acme", *flags)
    assert "repository has it too" in world.cli(shop, "unrelate", "Acme", "owns", "Acme")
    assert "changed the repository" in world.cli(shop, "unrelate", "Acme", "owns", "Acme")


def test_the_reference_tools_leave_the_teams_entity_alone(world):
    shop = world.seats[0]
    saved(world, shop, "Pays late", "--entity", "Acme", "--share")
    saved(world, shop, "Is rude", "--entity", "Acme")
    world.tool(shop, "delete_entities", "reference", entityNames=["Acme"])
    assert [r.text for r in shop.records() if isinstance(r, Fact)] == ["Pays late"]
