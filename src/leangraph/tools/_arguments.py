"""A tool's attrs argument class gives both its JSON schema and its validation."""

import json
import math
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import list_structure_factory
from cattrs.gen import make_dict_structure_fn

from leangraph._limits import BATCH_ITEMS
from leangraph._text.display import quoted
from leangraph.errors import InputError

A = TypeVar("A")

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_TYPE_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_PROBLEMS_SHOWN = 50


def arg(
    description: str = "",
    *,
    default: Any = attrs.NOTHING,
    also: tuple[str, ...] = (),
    listed: bool = True,
) -> Any:
    """A described argument. `also` are other names that models use for it.

    One that is not `listed` is accepted, but left out of the schema to save tokens.
    """
    return attrs.field(
        default=default, metadata={"description": description, "also": also, "listed": listed}
    )


def _without_none(annotation: Any) -> Any:
    if isinstance(annotation, UnionType):
        return next(option for option in get_args(annotation) if option is not NoneType)
    return annotation


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list


def _json_name(name: str) -> str:
    return name.rstrip("_")


def schema_of(annotation: Any, omitted: tuple[str, ...] = ()) -> dict[str, Any]:
    """The plainest JSON schema: some clients reject `$ref`, `anyOf` and nullable types."""
    annotation = _without_none(annotation)
    if _is_list(annotation):
        return {"type": "array", "items": schema_of(get_args(annotation)[0], omitted)}
    if not attrs.has(annotation):
        return {"type": _JSON_TYPES[annotation]}
    properties, required = {}, []
    for field in sorted(attrs.fields(annotation), key=lambda f: f.default is not attrs.NOTHING):
        if field.name in omitted or not field.metadata.get("listed", True):
            continue
        described = {"description": text} if (text := field.metadata.get("description")) else {}
        properties[_json_name(field.name)] = {**schema_of(field.type, omitted), **described}
        if field.default is attrs.NOTHING:
            required.append(_json_name(field.name))
    return {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
    }


def parse(cls: type[A], arguments: object, *, strict: bool) -> A:
    """Unless `strict`, unknown arguments are dropped. The error names every bad argument."""
    try:
        return _converter(strict).structure({} if arguments in (None, "") else arguments, cls)
    except (cattrs.BaseValidationError, ValueError) as error:
        found = cattrs.transform_error(error, "", _describe)
    problems = []
    for problem in found[:_PROBLEMS_SHOWN]:
        message, _, path = problem.rpartition(" @ ")
        problems.append(f"{_json_name(path.lstrip('.')) or 'The call'} {message}.")
    raise InputError("\n".join(problems))


def _describe(error: BaseException, annotation: Any) -> str:
    if isinstance(error, KeyError):
        return f"is missing; give {_expected(annotation)}"
    return str(error)


def _expected(annotation: Any) -> str:
    annotation = _without_none(annotation)
    if _is_list(annotation):
        return f"a list, each item {_expected(get_args(annotation)[0])}"
    if attrs.has(annotation):
        names = ", ".join(_json_name(field.name) for field in attrs.fields(annotation))
        return f"an object with {names or 'no keys'}"
    return _TYPE_NAMES[annotation]


def _type_error(value: object, annotation: Any) -> ValueError:
    # Only the kind of value is named: the value itself could be a credential.
    kinds = {**_TYPE_NAMES, dict: "an object", list: "a list", NoneType: "null"}
    given = "that number" if type(value) in (int, float) else kinds.get(type(value), "that value")
    return ValueError(f"must be {_expected(annotation)}, not {given}")


def _text(value: object, _: Any) -> str:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)
    raise _type_error(value, str)


def _number(value: Any, annotation: Any) -> Any:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise _type_error(value, annotation) from None
    if isinstance(value, bool) or not math.isfinite(number) or annotation(number) != number:
        raise _type_error(value, annotation)
    return annotation(number)


def _flag(value: object, _: Any) -> bool:
    spelled = str(value).strip().lower() if isinstance(value, str | int) else ""
    if spelled not in ("true", "false", "1", "0"):
        raise _type_error(value, bool)
    return spelled in ("true", "1")


def _from_json_text(value: object, openings: tuple[str, ...]) -> object:
    """Models often send a list or an object as JSON text."""
    if not isinstance(value, str) or not "".join(value[:200].split()).startswith(openings):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise ValueError("looks like JSON but is not valid; send it as a JSON value") from None


def _normal_key(key: object) -> str:
    return str(key).replace("_", "").replace("-", "").lower()


@cache
def _converter(strict: bool) -> cattrs.Converter:
    converter = cattrs.Converter()
    for annotation, hook in ((str, _text), (int, _number), (float, _number), (bool, _flag)):
        converter.register_structure_hook(annotation, hook)

    def list_hook(annotation: Any) -> Callable[[Any, Any], Any]:
        structure = list_structure_factory(annotation, converter)
        of_objects = attrs.has(get_args(annotation)[0])

        def hook(value: object, _: Any) -> Any:
            value = (
                []
                if value == "[]"
                else _from_json_text(value, ("[", "{") if of_objects else ('["',))
            )
            items = list(value) if isinstance(value, list | tuple) else [value]
            if len(items) > BATCH_ITEMS:
                raise ValueError(f"has over {BATCH_ITEMS:,} items; send them in several calls")
            return structure(items, annotation)

        return hook

    def class_hook(cls: Any) -> Callable[[Any, Any], Any]:
        structure = make_dict_structure_fn(cls, converter)
        fields = attrs.fields(cls)
        names = {
            _normal_key(name): f.name
            for f in fields
            for name in (f.name, *f.metadata.get("also", ()))
        }

        def hook(value: object, _: Any) -> Any:
            value = _from_json_text(value, ("{",))
            if not isinstance(value, Mapping):
                raise _type_error(value, cls)
            given: dict[str, object] = {}
            for key, item in value.items():
                # Records are often copied from the graph file, with its "type" key.
                if item is None or (key == "type" and item in ("entity", "relation")):
                    continue
                name = names.get(_normal_key(key))
                if name in given:
                    raise ValueError(f"gives {_json_name(str(name))} twice; keep one")
                if name:
                    given[name] = item
                elif strict:
                    raise ValueError(
                        f"has the unknown key {quoted(str(key), 30)}; give {_expected(cls)}"
                    )
            return structure(given, cls)

        return hook

    converter.register_structure_hook_factory(_is_list, list_hook)
    converter.register_structure_hook_factory(attrs.has, class_hook)
    return converter
