"""Every store against a model made of dicts, across reopening, outside edits and undo."""

import copy
import itertools
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import leangraph
from leangraph import ConflictError, Entity, Fact, NotFoundError, Relation
from leangraph._stores.jsonl import commit
from tests.support.files import entity, read_records, write_records

NAMES = st.sampled_from(["a", "b", "c", "é 上"])
TEXTS = st.sampled_from(["red fox", "blue whale", "green heron", "grey wolf"])
NAMESPACES = itertools.count()


class Model:
    """`facts` maps each entity to its (text, archived) pairs."""

    def __init__(self):
        self.facts, self.relations = {}, set()

    def __eq__(self, other):
        return vars(self) == vars(other)

    __hash__ = None

    def __repr__(self):
        return repr(vars(self))

    @classmethod
    def of(cls, graph):
        model = cls()
        for record in graph.records():
            if isinstance(record, Entity):
                assert record.name not in model.facts
                model.facts[record.name] = set()
            elif isinstance(record, Fact):
                assert record.archived or (record.text, False) not in model.facts[record.entity]
                model.facts[record.entity].add((record.text, record.archived))
            elif isinstance(record, Relation):
                model.relations.add((record.subject, record.object))
        return model

    def current(self):
        return {
            name: {text for text, archived in facts if not archived}
            for name, facts in self.facts.items()
        }


class Machine(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.location, self.namespace = location, f"run {next(NAMESPACES)}"
        self.graph = leangraph.open(location, namespace=self.namespace)
        self.lasting = location != ":memory:"
        self.watcher = self.open() if self.lasting else self.graph
        self.model = Model()
        self.past = {0: Model()}

    def open(self):
        return leangraph.open(self.location, namespace=self.namespace)

    def teardown(self):
        self.graph.close()
        self.watcher.close()

    def has(self, name, text):
        return (text, False) in self.model.facts.get(name, ())

    @rule(name=NAMES, text=TEXTS)
    def remember(self, name, text):
        assert self.graph.remember(text, entity=name).created != self.has(name, text)
        facts = self.model.facts.setdefault(name, set())
        if (text, False) not in facts:
            # Two archived twins are one pair here, so ask whether the other is still there.
            archived = self.graph.facts(entity=name, archived=True, containing=text).total
            facts -= set() if archived else {(text, True)}
            facts.add((text, False))

    @rule(name=NAMES, text=TEXTS, archive=st.booleans())
    def remove(self, name, text, archive):
        if not self.has(name, text):
            with pytest.raises(NotFoundError):
                self.graph.find_fact(name, text)
            return
        (self.graph.archive if archive else self.graph.forget)(self.graph.find_fact(name, text).id)
        self.model.facts[name].remove((text, False))
        self.model.facts[name] |= {(text, True)} if archive else set()

    @rule(name=NAMES, old=TEXTS, new=TEXTS)
    def reword(self, name, old, new):
        if self.has(name, old):
            self.graph.update(self.graph.find_fact(name, old).id, text=new)
            self.model.facts[name] = self.model.facts[name] - {(old, False)} | {(new, False)}

    @rule(one=NAMES, other=NAMES)
    def toggle_relation(self, one, other):
        if (one, other) in self.model.relations:
            self.graph.unrelate(one, "uses", other)
        elif {one, other} <= self.model.facts.keys():
            self.graph.relate(one, "uses", other)
        else:
            return
        self.model.relations ^= {(one, other)}

    @rule(old=NAMES, new=NAMES)
    def rename(self, old, new):
        if old in self.model.facts and new not in self.model.facts:
            self.graph.update_entity(old, new_name=new)
            self.model.facts[new] = self.model.facts.pop(old)
            self.model.relations = {
                tuple(new if e == old else e for e in r) for r in self.model.relations
            }

    @rule(name=NAMES)
    def delete(self, name):
        if self.model.facts.pop(name, None) is not None:
            self.graph.delete_entity(name)
            self.model.relations = {r for r in self.model.relations if name not in r}

    @rule(name=NAMES, text=TEXTS)
    def abandon_a_transaction(self, name, text):
        with pytest.raises(KeyError), self.graph.transaction() as tx:  # noqa: PT012
            tx.remember(text, entity=name)
            tx.delete_entity(name)
            raise KeyError

    @precondition(lambda self: self.graph.revision)
    @rule()
    def undo_the_last_change(self):
        revision = self.graph.revision
        self.graph.undo(revision)
        self.model = copy.deepcopy(self.past[revision - 1])

    @precondition(lambda self: self.graph.revision > 1)
    @rule(back=st.integers(1, 5))
    def undo_an_earlier_change_and_redo_it(self, back):
        try:
            undone = self.graph.undo(max(self.graph.revision - back, 1)).revision
        except ConflictError:
            return
        if undone:
            self.past[undone] = Model.of(self.graph)
            self.graph.undo(undone)

    @rule(back=st.integers(0, 6))
    def look_back(self, back):
        revision = max(self.graph.revision - back, 0)
        assert Model.of(self.graph.as_of(revision)) == self.past[revision]

    @precondition(lambda self: self.lasting)
    @rule()
    def reopen_and_swap_writers(self):
        self.graph.close()
        self.graph, self.watcher = self.watcher, self.open()

    @precondition(lambda self: self.location.endswith(".jsonl") and self.graph.revision)
    @rule(name=NAMES, texts=st.none() | st.lists(TEXTS, unique=True))
    def edit_the_file(self, name, texts):
        path = Path(self.graph.location)
        others = [
            r for r in read_records(path) if name not in (r.get("name"), r.get("from"), r.get("to"))
        ]
        write_records(
            path, others + ([] if texts is None else [entity(name, *texts, type="entity")])
        )
        expected = {n: facts for n, facts in self.model.current().items() if n != name}
        relations = {r for r in self.model.relations if name not in r}
        self.model = Model.of(self.graph)
        assert self.model.current() == expected | ({} if texts is None else {name: set(texts)})
        assert self.model.relations == relations
        assert texts is None or [f.text for f in self.graph.facts(entity=name)] == texts[::-1]

    @invariant()
    def the_store_is_the_model(self):
        self.past[self.graph.revision] = copy.deepcopy(self.model)
        current = self.model.current()
        for graph in (self.graph, self.watcher):
            assert Model.of(graph) == self.model
            found = {hit.fact.entity for hit in graph.context("fox").hits}
            assert found == {name for name in current if "red fox" in current[name]}
        if self.location.endswith(".jsonl"):
            records = read_records(self.graph.location)
            assert {r["name"]: set(r["observations"]) for r in records if "name" in r} == current


def test_every_store_behaves_like_the_model(location, monkeypatch):
    monkeypatch.setattr(commit, "_SMALLEST_TAIL", 2_000)
    monkeypatch.setattr("leangraph._stores.jsonl.file_cache._MID_SAVE_SECONDS", 0)
    examples = 30 if location == ":memory:" or location.endswith(".jsonl") else 8
    quick = settings(max_examples=examples, stateful_step_count=30)
    run_state_machine_as_test(lambda: Machine(location), settings=quick)
