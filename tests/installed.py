"""The main job, done with installed packages from an empty folder. `nox -s packaging` runs it."""

import asyncio
import subprocess
import sys
import tempfile
from importlib import metadata, resources
from pathlib import Path

from mcp import Client, StdioServerParameters

import leangraph

PROGRAMS = Path(sys.executable).parent


async def ask_the_server(store):
    server = StdioServerParameters(command=str(PROGRAMS / "leangraph-mcp"), args=["--store", store])
    async with Client(server) as client:
        return (await client.call_tool("recall", {"query": "how do we deploy?"})).content[0].text


assert Path(leangraph.__file__).is_relative_to(sys.prefix)
assert metadata.version("leangraph") == metadata.version("leangraph-mcp") == leangraph.__version__
for package in ("leangraph", "leangraph_mcp"):
    assert (resources.files(package) / "py.typed").is_file()
source = Path(__file__).parents[1] / "src" / "leangraph"
for path in source.rglob("*.*"):
    assert (
        path.suffix == ".pyc"
        or (Path(leangraph.__file__).parent / path.relative_to(source)).exists()
    ), path

with tempfile.TemporaryDirectory() as folder:
    store = str(Path(folder) / "memory.jsonl")
    with leangraph.open(store) as graph:
        graph.remember("deploy with scripts/release.sh", entity="shop")
    assert "release.sh" in asyncio.run(ask_the_server(store))
    for command in (["search", "deploy", "--store", store], ["protocol"]):
        assert subprocess.check_output([PROGRAMS / "leangraph", *command]).strip()
