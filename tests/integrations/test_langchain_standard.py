"""LangChain's own suites, for every tool and for the retriever."""

import pytest
from langchain_tests import integration_tests, unit_tests

import leangraph
from leangraph.integrations.langchain import LeangraphRetriever, memory_tools
from leangraph.tools import TOOLSETS, Toolbox

EVERY_TOOL = [(name, tool.name) for name in TOOLSETS for tool in Toolbox(name).tools]


def example(schema):
    if schema["type"] == "object":
        return {name: example(inner) for name, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [example(schema["items"])]
    return {"string": "shop", "integer": 3, "number": 0.5, "boolean": False}[schema["type"]]


class EveryTool:
    @pytest.fixture(params=EVERY_TOOL, ids="-".join, autouse=True)
    def _choose(self, request):
        toolset, name = request.param
        tools = memory_tools(leangraph.open(":memory:"), toolset)
        self.chosen = next(tool for tool in tools if tool.name == name)

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return example(self.chosen.args_schema)


class TestToolsUnit(EveryTool, unit_tests.ToolsUnitTests):
    pass


class TestToolsIntegration(EveryTool, integration_tests.ToolsIntegrationTests):
    pass


class TestRetriever(integration_tests.RetrieversIntegrationTests):
    retriever_constructor = LeangraphRetriever
    retriever_query_example = "deploy"

    @pytest.fixture(autouse=True)
    def _fill(self, shop):
        self.graph = shop

    @property
    def retriever_constructor_params(self):
        return {"memory": self.graph}
