"""A tool's schema, for frameworks that want a pydantic class."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from leangraph.tools import Tool


def arguments_model(tool: Tool) -> type[BaseModel]:
    """A class that shows the tool's own schema and accepts anything: the Toolbox validates."""

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
            return tool.input_schema

    return Arguments
