from leangraph import Fact
from leangraph._stores.sql import reader as sql_reader
from leangraph.protocols import Where


def test_a_project_s_kinds_are_counted_without_reading_its_facts(graph, monkeypatch):
    graph.load(
        Fact(id="", entity="e", text=str(n), kind=kind, scope=scope, archived=n == 0)
        for n, (kind, scope) in enumerate(
            [("rule", "a"), ("rule", "a"), ("rule", "global"), ("todo", "a"), ("bug", "b")]
        )
    )
    monkeypatch.delattr(sql_reader, "tally_of")
    with graph._view.store.read() as reader:
        assert reader.tally(Where(Fact, scopes=("a", "global")), "type") == {"rule": 2, "todo": 1}
        assert reader.tally(Where(Fact, scopes=("b", "c")), "scope") == {"b": 1}
