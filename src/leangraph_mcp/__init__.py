"""leangraph's MCP server. It is transport only: the tools are `leangraph.tools`."""

from leangraph_mcp._command import main

__all__ = ["main"]
