"""Memory for Python agents.

These names need no extra. The frameworks' adapters are in the submodules `google_adk`, `langchain`,
`langgraph`, `llamaindex`, `openai_agents` and `pydantic_ai`.
"""

from leangraph.integrations._async_graph import AsyncGraph
from leangraph.integrations._functions import FunctionTools
from leangraph.integrations._namespaces import Namespaces

__all__ = ["AsyncGraph", "FunctionTools", "Namespaces"]
