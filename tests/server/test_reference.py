"""The `reference` toolset beside npm's server: the same calls must give the same answers."""

import json
import random
import shutil

import pytest

import leangraph
from leangraph.tools import Toolbox
from tests.support import DATA, unavailable
from tests.support.files import facts_of
from tests.support.mcp import call, connect
from tests.support.reference import NOT_INSTALLED, reference_command

NAMES = ["a", "A", "shop app", " padded ", "部署", 'q"\\', "", "notes:global"]
TEXTS = [
    "one",
    "One two",
    "x" * 500,
    "two\nlines",
    " ",
    "",
    "é😀\u2028",
    *(f"2026-01-{n:02}" for n in range(1, 25)),
]


def reference(store):
    return connect(store, mode="legacy", command=reference_command() or unavailable(NOT_INSTALLED))


def unescaped(text):
    """Our JSON escapes a line separator, so that stored text cannot start a line."""
    return text.replace("\\u2028", "\u2028")


def random_call(rng, graph):
    """A call on which npm's server keeps to its own manual."""
    facts = {entity["name"]: entity["observations"] for entity in graph["entities"]}
    names, some = (
        list(facts),
        lambda items, most=3: rng.sample(items, rng.randint(0, min(most, len(items)))),
    )
    edges = [
        {"from": a, "to": b, "relationType": t} for a in names for b in names for t in ("uses", "")
    ]
    new = [
        {"name": n, "entityType": rng.choice(["t", "", "T y"]), "observations": some(TEXTS, 20)}
        for n in some(NAMES)
    ]
    return rng.choice(
        [
            *[("create_entities", {"entities": new})] * 2,
            ("create_relations", {"relations": some(edges)}),
            (
                "add_observations",
                {
                    "observations": [
                        {"entityName": n, "contents": some(TEXTS)} for n in some(NAMES, 2)
                    ]
                },
            ),
            ("delete_entities", {"entityNames": some(names, 1)}),
            (
                "delete_observations",
                {
                    "deletions": [
                        {"entityName": n, "observations": some(facts[n])} for n in some(names)
                    ]
                },
            ),
            ("delete_relations", {"relations": some(graph["relations"])}),
            (
                "search_nodes",
                {"query": rng.choice(["", "ONE", "e t", "署", "t y", "nowhere", "."])},
            ),
            ("open_nodes", {"names": some(NAMES)}),
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
async def test_the_same_calls_give_the_same_answers(tmp_path, seed):
    rng, store = random.Random(seed), tmp_path / "ours.jsonl"
    async with (
        reference(tmp_path / "theirs.jsonl") as theirs,
        reference(store) as theirs_on_our_file,
        connect(store, "--tools", "reference") as ours,
    ):
        graph = {"entities": [], "relations": []}
        for _ in range(150):
            tool, arguments = random_call(rng, graph)
            expected, got = (
                await theirs.call_tool(tool, arguments),
                await ours.call_tool(tool, arguments),
            )
            assert bool(got.is_error) == bool(expected.is_error), (tool, arguments)
            if not expected.is_error:
                assert [unescaped(c.text) for c in got.content] == [
                    c.text for c in expected.content
                ]
                assert got.structured_content == expected.structured_content
            whole = [
                await call(client, "read_graph") for client in (theirs, ours, theirs_on_our_file)
            ]
            assert whole[0] == unescaped(whole[1]) == whole[2], (tool, arguments)
            graph = json.loads(whole[0])


async def test_the_reference_server_reads_every_odd_file_once_we_have_written_it(tmp_path):
    async with reference(tmp_path / "memory.jsonl") as theirs:
        for name in json.loads((DATA / "odd-files" / "expected.json").read_bytes()):
            graph = leangraph.open(shutil.copyfile(DATA / "odd-files" / name, tmp_path / name))
            graph.remember("new", entity="billing")
            shutil.copyfile(graph.location, tmp_path / "memory.jsonl")
            read = json.loads(await call(theirs, "search_nodes", query=""))
            assert {e["name"]: e["observations"] for e in read["entities"]} == facts_of(graph), name


def test_where_npms_server_breaks_its_manual_we_keep_to_it():
    graph, toolbox = leangraph.open(":memory:"), Toolbox("reference")
    dangling = {"from": "a", "to": "b", "relationType": "uses"}
    assert toolbox.call(graph, "create_relations", {"relations": [dangling]}).is_error
    assert (
        toolbox.call(graph, "delete_entities", {"entityNames": ["a"]}).text
        == 'Deleted 0 of 1 entities. No entity "a".'
    )
