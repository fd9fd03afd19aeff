import io

import pytest

import leangraph


def test_headings_become_entities_and_the_rest_facts(graph, texts, samples):
    leangraph.import_from(graph, samples / "MEMORY.md", scope="project:shop")
    assert texts() == {
        "Project memory": ["Zoë's café runs this shop."],
        "Project memory / Build": [
            "Use pnpm, never npm",
            "A long bullet that wraps onto a second line",
            "Database: Postgres 16",
            "Database: port 5433",
            "[ ] drop the old queue",
        ],
        "Project memory / Build / Release": [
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
        ("Title\n=====\n\nC#\n--\n+ one\n\n---\n", {"Title / C#": ["one"]}),
        ("## A ##\n<!-- a\n- hidden -->\n> quoted\n> on", {"A": ["quoted on"]}),
        ("## A\n- outer\n\t- inner\n- last:", {"A": ["outer", "outer: inner", "last:"]}),
        (
            "## Always use pnpm\n## B\n### C\nx",
            {"notes:global": ["Always use pnpm"], "B / C": ["x"]},
        ),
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never:\n- a\n* b\n\nDo c.", ["Never: a", "Never: b", "Do c."]),
        ("Always:\n- a\nNiemals:\n- b", ["Always: a", "Niemals: b"]),
        ("禁止：\n・a\n・b", ["禁止： a", "禁止： b"]),
        ("Avoid these.\n\n• a", ["Avoid these.", "Avoid these. a"]),
        ("1. Nie\n  - a\n2. b", ["Nie", "Nie: a", "b"]),
        ("- Jamais :\n- a\n- Oui :\n- b", ["Jamais :", "Jamais : a", "Oui :", "Oui : b"]),
        ("**Nunca**\n\na\n\nb\n\n**Sí**\n- c", ["**Nunca**: a", "**Nunca**: b", "**Sí**: c"]),
        ("Never:\n\nIn CI:\n- a", ["Never: In CI: a"]),
        ("<never>\n- a\n</never>\n- b", ["<never>: a", "b"]),
        ("Never run:\n```\nrm x\n```\n- b", ["Never run:\nrm x", "Never run: b"]),
        ("Banned:\n\n|A|\n|-|\n|x|y|\n\n- b", ["Banned: A: x; y", "Banned: b"]),
    ],
)
def test_a_fact_keeps_its_lead_in_and_parent_bullets(take, texts, text, expected):
    take("## Git\n" + text)
    assert texts() == {"Git": expected}


def test_brackets_in_a_heading_change_no_scope(graph, take):
    take("# Shop\n## Release [draft]\n- Tag it", scope="project:shop")
    (fact,) = graph.facts()
    assert (fact.entity, fact.scope) == ("Shop / Release [draft]", "project:shop")


def test_front_matter_survives_even_where_it_is_not_yaml(graph, take):
    take("---\nname: ts\nglobs: **/*.ts\ntags: [a, no]\nmetadata:\n  type: feedback\n---\n- x")
    (fact,) = graph.facts()
    assert (fact.entity, fact.kind, fact.tags) == ("ts", "rule", ("a", "no"))
    assert fact.metadata["front_matter.globs"] == "**/*.ts"


def test_yaml_aliases_are_kept_as_text(graph, take):
    take("---\nx: [&a [1, 2], *a, *a]\n---\n- x")
    assert [f.metadata["front_matter.x"] for f in graph.facts()] == ["[&a [1, 2], *a, *a]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- " * 60 + "x", "nested over 40"),
        ("# a\n" + ">" * 200 + " x", "nested over 40"),
        ("# " + "a" * 20_000 + "\n" + "- x\n" * 200, "times as long"),
        ("# a\n" + "|a" * 100 + "\n" + "|-" * 100 + "\n" + "x\n" * 100 + "\nb", "its cells"),
        ("---\na: " + "b" * 20_001 + "\n---\n- x", "front matter"),
        ("- " + "x" * 5_000_000, "5,000,000"),
    ],
    ids=range(6),
)
def test_a_note_past_a_limit_is_refused(take, text, cause):
    with pytest.raises(leangraph.InputError, match=cause):
        take(text)


def test_an_export_of_the_first_release_imports_whole(graph, take, texts):
    facts = ["# 1", "- x", "```", "<!-- y", "Never:", "> z"]
    take("# Memory\n\n## a [b] [app]\n", *(f"- {f}" for f in facts), "- → *uses* c\n\n## c [db]")
    assert texts() == {"a [b]": facts, "c": []}
    assert graph.stats().relations == 1


SPACED = """---~
name:~shop
tags:
~~-~ops
---~
##~Deploy
Never:
-~push
~~*~force
~
1.~build
2)~ship
~
-~[~]~document
>~quoted

|~a~|~b~|
|~---~|~---~|
|~1~|~2~|
"""


def imported(text):
    with leangraph.open(":memory:") as graph:
        leangraph.import_from(graph, io.BytesIO(text.encode()))
        return [(f.entity, f.text, f.kind, f.tags) for f in reversed(graph.facts().items)]


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2003", "\u3000"], ids=ascii)
def test_any_space_lays_a_note_out_like_a_plain_one(space):
    found = imported(SPACED.replace("~", space))
    assert found == imported(SPACED.replace("~", " "))
    assert found[1] == ("shop / Deploy", "Never: push: force", "fact", ("ops",))


@pytest.mark.parametrize("bullet", ["–\xa0", "— ", "− ", "● ", "\uf0b7\t", "-\u200b "], ids=ascii)
def test_a_word_processors_bullets_are_bullets(bullet):
    found = imported(f"Never:\n{bullet}push\n{bullet}skip tests\n")
    assert [text for _, text, *_ in found] == ["Never: push", "Never: skip tests"]


def test_spaces_within_a_fact_and_in_code_stay_as_typed():
    code = "-\xa0a\n\xa0\n#\xa0b\n—\xa0c"
    found = imported(f"-\xa010\xa0MB\n# Code\n```\n{code}\n```\n")
    assert [text for _, text, *_ in found] == ["10\xa0MB", code]


def test_claude_codes_memory_folder_gives_rules_and_no_index(tmp_path):
    (tmp_path / "MEMORY.md").write_text(
        "# Index\n## Feedback\n- [No mocks](db.md) — a real one\n## Build\n- Build with make\n"
    )
    (tmp_path / "db.md").write_text(
        "---\nname: db\ndescription: Real database, since PR #762\nmetadata:\n  type: feedback\n"
        "---\nDo not mock it.\n\n**Why:** a mock hid a fault.\n"
    )
    graph = leangraph.open(":memory:")
    leangraph.import_from(graph, tmp_path)
    assert {fact.text: fact.kind for fact in graph.facts()} == {
        "Build with make": "fact",
        "Real database, since PR #762": "rule",
        "Do not mock it.": "rule",
        "**Why:** a mock hid a fault.": "fact",
    }
