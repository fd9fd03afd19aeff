import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

import leangraph

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE memories (
  id INTEGER PRIMARY KEY, content, category, tags, source_project, source_session, source_file,
  importance, access_count, last_accessed_at, pinned, created_at, updated_at
);
CREATE TABLE memory_relations (source_id, target_id, relation_type);
INSERT INTO memories VALUES
  (1, 'Use npm', 'tooling', 'js, tools', NULL, NULL, NULL, 0.5, 0, NULL, 0, 1760000000, NULL),
  (2, 'Switch to bun', 'decision', '["js","speed"]', '~/shop', 's1', 'package.json', 1.0, 4,
   '2026-02-01 08:00:00', 1, '2026-01-05 10:00:00', '2026-01-06T11:00:00.000Z'),
  (3, 'Installs were slow', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO memory_relations VALUES (2, 1, 'supersedes'), (2, 3, 'caused_by');
"""


@pytest.fixture
def path(tmp_path):
    (folder := tmp_path / "memory server #1").mkdir()
    with closing(sqlite3.connect(folder / "memory.db")) as database:
        database.executescript(SCHEMA)
    return folder / "memory.db"


@pytest.fixture
def database(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        yield database


def test_every_column_and_link_survives(graph, path):
    assert not leangraph.import_from(graph, path).problems
    fact = graph.get("2")
    assert (fact.text, fact.kind, fact.tags) == ("Switch to bun", "decision", ("js", "speed"))
    assert (fact.importance, fact.pinned, fact.metadata["access_count"]) == (5, True, 4)
    assert fact.source == leangraph.Source(project="~/shop", session="s1", file="package.json")
    assert fact.created_at == datetime(2026, 1, 5, 10, tzinfo=UTC)
    old = graph.get("1")
    assert (old.superseded_by, old.tags, old.created_at.year) == ("2", ("js", "tools"), 2025)
    assert {link.type for link in graph.links("2")} == {"supersedes", "caused_by"}
    assert leangraph.import_from(graph, path).revision is None


def test_the_database_and_its_folder_are_left_as_they_were(graph, path):
    before = path.read_bytes()
    leangraph.import_from(graph, path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_what_a_running_server_has_just_written_is_taken(graph, path, database):
    database.execute("INSERT INTO memories (id, content) VALUES (4, 'only in the log')")
    leangraph.import_from(graph, path)
    assert graph.get("4").text == "only in the log"


def test_a_database_can_be_piped_in(take, path):
    assert take(path.read_bytes()).added["facts"] == 3


@pytest.mark.parametrize(
    ("stored", "expected"),
    [((0.0, 0.5), (1, 3)), ((2, 5), (2, 5)), ((5, 10), (3, 5)), ((20, 80), (1, 4))],
)
def test_importance_is_read_on_the_databases_own_scale(graph, path, database, stored, expected):
    database.executemany(
        "UPDATE memories SET importance = ? WHERE id = ?", zip(stored, (1, 2), strict=True)
    )
    leangraph.import_from(graph, path)
    assert (graph.get("1").importance, graph.get("2").importance) == expected


def test_rows_and_links_that_make_no_sense_are_named(graph, path, database):
    database.execute("INSERT INTO memories (id, content) VALUES (4, '')")
    database.execute("INSERT INTO memory_relations VALUES (2, 9, 'related'), (1, 2, 'supersedes')")
    assert leangraph.import_from(graph, path).problems == (
        "Memory 4: it has no content.",
        "The link from 2 to 9: one of its memories is missing.",
        "The link from 1 to 2: the two would supersede each other.",
    )
    assert not graph.doctor().damaged


def test_another_database_is_refused(graph, path, database):
    database.execute("DROP TABLE memories")
    with pytest.raises(leangraph.InputError, match="without claude-memory's table"):
        leangraph.import_from(graph, path)
