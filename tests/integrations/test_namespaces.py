import asyncio
import gc
import subprocess
import sys
import threading
import weakref

import pytest

import leangraph
from leangraph import InputError, StoreError
from leangraph.integrations import FunctionTools, Namespaces

ODD_NAMES = [
    *("ann", "Ann", "ann ", "ann.", "a/b", "a\\b", "a_b", "a%2Fb", ".", "..", "../../out", "CON"),
    *("", "default", "é", "e\u0301", "名前", "a\0", "a\ud800", "a\ufffd", "a\n", "'; --"),
    *("x" * 5_000, "x" * 5_001),
]


def test_any_string_is_a_namespace_of_its_own(location):
    with Namespaces(location, max_open=2) as users:
        for number, name in enumerate(ODD_NAMES):
            with users.open(name) as graph:
                graph.remember(f"number {number}")
        for number, name in enumerate(ODD_NAMES):
            with users.open(name) as graph:
                assert [fact.text for fact in graph.facts()] == [f"number {number}"]


def test_no_name_reaches_outside_the_stores_folder(tmp_path):
    folder = tmp_path / "a" / "b" / "c"
    with Namespaces(folder / "memory.jsonl") as users:
        for name in ("../../out", "..", str(tmp_path / "out")):
            with users.open(name) as graph:
                graph.remember("inside")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files
    assert all(path.is_relative_to(folder) for path in files)


@pytest.mark.parametrize(
    ("name", "arguments", "trace"),
    [
        ("recall", {"query": "favourite drink"}, "oolong"),
        ("recall", {"query": "oolonng"}, "oolong"),
        ("search_nodes", {"query": "profile"}, "alice-profile"),
        ("open_nodes", {"names": ["alice-profil"]}, "alice-profile"),
        ("remember", {"content": "favourite drink is oolon", "entity": "alice-profile"}, "oolong"),
        ("read_graph", {}, "alice-profile"),
        ("history", {}, "alice-profile"),
    ],
)
def test_no_search_hint_or_history_crosses(users, name, arguments, trace):
    tools, call = FunctionTools(users, "graph,notes,history"), {"name": name, "input": arguments}
    assert trace in tools.run(call, namespace="alice")
    assert trace not in tools.run(call, namespace="bob")


def test_stats_and_scores_do_not_cross(users):
    def seen_by_bob():
        with users.open("bob") as graph:
            return graph.stats(), graph.recall("drink").hits

    before = seen_by_bob()
    with users.open("alice") as graph:
        graph.add_facts("alice-profile", [f"drink {n}" for n in range(9)])
    assert seen_by_bob() == before


def test_a_namespace_is_the_one_that_open_and_the_programs_see(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Namespaces("memory.jsonl") as users:
        monkeypatch.chdir(tmp_path.parent)
        with users.open("alice") as graph:
            graph.remember("likes oolong")
    assert leangraph.open(tmp_path / "memory.jsonl", namespace="alice").stats().facts == 1


def test_a_graph_in_use_is_never_closed(users):
    with users.open("alice") as graph:
        with users.open("alice") as again:
            again.close()
        with users.open("bob"):
            users.close()
        assert graph.stats().facts == 1
    with pytest.raises(StoreError, match="closed"):
        graph.stats()
    with pytest.raises(StoreError, match="closed"), users.open("alice"):
        pass


def test_threads_lose_nothing_while_graphs_close_and_reopen(users):
    def write(worker):
        for n in range(9):
            with users.open(f"user {n % 3}") as graph:
                graph.remember(f"worker {worker} note {n}")

    threads = [threading.Thread(target=write, args=(worker,)) for worker in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for n in range(3):
        with users.open(f"user {n}") as graph:
            assert graph.stats().facts == 12


async def test_an_async_graph_and_its_views_outlast_a_reopening(users):
    async with users.aopen("alice") as alice, users.aopen("bob") as bob:
        past, bot = await alice.as_of(1), alice.using(agent="bot")
        assert (await bob.stats()).facts == 1
        async with bot.transaction() as tx:
            await bob.stats()
            await tx.remember("allergic to nuts")
        assert [(await graph.stats()).facts for graph in (alice, bob, past)] == [2, 1, 1]
        change = (await alice.history()).changes[0]
        assert (change.agent, change.session) == ("bot", alice.session)


async def test_one_users_transaction_holds_up_no_other_users_read(users):
    tools = FunctionTools(users, "notes")
    async with users.aopen("alice") as graph, graph.transaction():
        write = {"name": "remember", "input": {"content": "waits"}}
        waiting = [asyncio.create_task(tools.arun(write, namespace="alice")) for _ in range(40)]
        read = {"name": "recall", "input": {"query": "drink"}}
        assert "espresso" in await tools.arun(read, namespace="bob")
    assert (await asyncio.gather(*waiting))[0].startswith("Remembered")


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_graphs_past_max_open_leave_memory(tmp_path, name):
    stores = weakref.WeakSet()
    with Namespaces(tmp_path / name, max_open=5) as users:
        for n in range(12):
            with users.open(f"user {n}") as graph:
                graph.remember("likes oolong")
                graph.recall("oolong")
                stores.add(graph._view.store)
        gc.collect()
        assert len(stores) == 5


CROWD = """
import asyncio, resource, sys
from leangraph.integrations import FunctionTools, Namespaces

resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
users = Namespaces(sys.argv[1])
tools = FunctionTools(users, "notes")

async def visit(n):
    # A name with a space costs a second write, in the list of names.
    name = f"user-{n}" if n % 10 else f"user {n}"
    async with users.aopen(name) as graph:
        await graph.remember(f"locker is L{n}.")
        answer = await tools.arun({"name": "recall", "input": {"query": "locker"}}, namespace=name)
    assert answer.count("locker is") == 1 and f"L{n}." in answer, answer

async def crowd():
    print(len(await asyncio.gather(*map(visit, range(300)))))

asyncio.run(crowd())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs setrlimit")
def test_more_users_at_once_than_there_are_file_handles_are_served(location):
    done = subprocess.run([sys.executable, "-c", CROWD, location], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("300\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"location": "nosuch://db"}, "no store for"),
        ({"location": leangraph.open(":memory:")}, "path or a URL"),
        ({"location": ":memory:", "max_open": 0}, "max_open"),
    ],
)
def test_bad_settings_fail_at_once(arguments, message):
    with pytest.raises(InputError, match=message):
        Namespaces(**arguments)
