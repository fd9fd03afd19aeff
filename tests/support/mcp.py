"""The real MCP client, on the installed server."""

import os

from mcp import Client, StdioServerParameters

from tests.support import program


def connect(store, *arguments, mode="auto", env=None, cwd=None, command=None, **options):
    command = command or [program("leangraph-mcp"), *arguments]
    variables = {**os.environ, **({"MEMORY_FILE_PATH": str(store)} if store else {}), **(env or {})}
    server = StdioServerParameters(command=command[0], args=command[1:], env=variables, cwd=cwd)
    return Client(server, mode=mode, **options)


async def call(client, tool, **arguments):
    """The text of an answer that must not be an error."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    (content,) = result.content
    return content.text


def new_entity(name, *facts):
    return {"entities": [{"name": name, "entityType": "service", "observations": list(facts)}]}
