import leangraph
from leangraph._stores.postgres.session import PostgresSession
from leangraph._stores.sqlite.session import SqliteSession


def test_the_work_of_a_purge_grows_in_step_with_the_number_of_changes(location, monkeypatch):
    session_class = PostgresSession if "://" in location else SqliteSession
    run, work = session_class.run, []

    def counted(session, statement, *values):
        rows = run(session, statement, *values)
        work[-1] += 1 + len(rows) + sum(len(v) for v in values if isinstance(v, list))
        return rows

    for changes in (20, 80):
        with leangraph.open(location, namespace=str(changes)) as graph:
            for n in range(changes):
                graph.load([leangraph.Fact(id=f"f{n}", entity="shop", text=f"fact {n}")])
            work.append(0)
            with monkeypatch.context() as patch:
                patch.setattr(session_class, "run", counted)
                graph.purge("shop")
            assert graph.stats().facts == 0
    assert work[1] < 5 * work[0]
