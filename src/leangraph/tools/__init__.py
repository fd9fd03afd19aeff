"""Every agent tool, defined once and usable with any framework, or none.

>>> import leangraph
>>> from leangraph.tools import Toolbox
>>> graph = leangraph.open(":memory:")
>>> print(Toolbox("graph").call(graph, "read_graph", {}))
The memory at :memory: is empty.
"""

from leangraph.tools._tool import Reply, Resource, Tool
from leangraph.tools._toolbox import TOOLSETS, Toolbox

__all__ = ["TOOLSETS", "Reply", "Resource", "Tool", "Toolbox"]
