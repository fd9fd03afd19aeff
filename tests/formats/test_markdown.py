import io

import pytest

import leangraph


def test_headings_become_entities_and_the_rest_facts(graph, texts, samples):
    leangraph.import_from(graph, samples / "MEMORY.md", scope="project:shop")
    assert texts() == {
        "notes:project:shop": ["Zoë's café runs this shop."],
        "Build": [
            "Use pnpm, never npm",
            "A long bullet that wraps onto a second line",
            "Database: Postgres 16",
            "Database: port 5433",
            "[ ] drop the old queue",
        ],
        "Build / Release": [
            "Tag the commit",
            "# not a heading\nmake release",
            "Host: prod-01; Role: web",
        ],
    }
    assert {(f.scope, f.source.file) for f in graph.facts()} == {("project:shop", "MEMORY.md")}
    assert graph.stats().kinds == {"fact": 7, "snippet": 1, "task": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\n- one\n# B\n* two", {"A": ["one"], "B": ["two"]}),
        ("Title\n=====\n\nC#\n--\n+ one\n\n---\n", {"C#": ["one"]}),
        ("## A ##\n<!-- a\n- hidden -->\n> quoted\n> on", {"A": ["quoted on"]}),
        ("## A\n- outer\n\t- inner\n- last:", {"A": ["outer", "inner", "last:"]}),
        ("## Always use pnpm\n## B\n### C\nx", {"Always use pnpm": [], "B / C": ["x"]}),
        ("- [Tests](tests.md) — how to run", {"notes:global": ["[Tests](tests.md) — how to run"]}),
        ("---\nname: Style\ndescription: terse\n---\n- no emoji", {"Style": ["terse", "no emoji"]}),
        ("## A\n````\n```\nopen", {"A": ["```\nopen"]}),
    ],
)
def test_the_ways_that_people_write_notes_are_read(take, texts, text, expected):
    take(text)
    assert texts() == expected


def test_prose_counts_as_markdown_by_its_files_name(graph, texts, tmp_path):
    (path := tmp_path / "notes.md").write_text("One thing.\n\nAnother.\n")
    leangraph.import_from(graph, path)
    assert texts() == {"notes:global": ["One thing.", "Another."]}


def test_an_export_reads_back_and_no_fact_poses_as_a_heading(graph, texts):
    graph.create_entity("billing", "service", ["## not a heading"])
    graph.create_entity("ledger", "database")
    graph.relate("billing", "writes_to", "ledger")
    graph.remember("run:\n```\n## fake [x]\n\tmake\n```", scope="project:shop")
    graph.archive(graph.remember("on MySQL", entity="ledger").fact.id)
    leangraph.export_to(graph, stream := io.BytesIO(), format="markdown", archived=True)
    other = leangraph.open(":memory:")
    leangraph.import_from(other, io.BytesIO(stream.getvalue()))
    assert str(other.open_entities(texts())) == str(graph.open_entities(texts()))
    assert other.stats().scopes == graph.stats().scopes
    assert other.stats().entities == 3


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(
    "text", ["→ *uses* ledger", "(archived) or so they say", "---", "* * *", r"\---", r"\d+", "\\"]
)
def test_a_fact_that_looks_like_markup_reads_back_as_itself(graph, text, archived):
    fact = graph.remember(text, entity="billing").fact
    if archived:
        graph.archive(fact.id)
    leangraph.export_to(graph, stream := io.BytesIO(), format="markdown", archived=True)
    other = leangraph.open(":memory:")
    leangraph.import_from(other, io.BytesIO(stream.getvalue()))
    _, read = other.records()
    assert (read.text, read.archived) == (text, archived)


def test_an_import_says_when_a_second_project_makes_a_fact_global(graph, take):
    assert "global" not in str(take("## Build\n- Use pnpm", scope="project:shop"))
    assert "1 fact of another scope became global" in str(
        take("## Build\n- Use pnpm", scope="project:blog")
    )
    assert [fact.scope for fact in graph.facts()] == ["global"]
