"""LangGraph's value filters and namespace patterns."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from leangraph.errors import InputError

Test = Callable[[Any], bool]

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def fields_test(wanted: Mapping[str, Any]) -> Test:
    """Whether a value has these fields. It is built first, so that a bad filter always fails."""
    tests = {name: _test(inner) for name, inner in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, Mapping):
        if not any(str(name).startswith("$") for name in wanted):
            return fields_test(wanted)
        comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in comparisons)
    if isinstance(wanted, list | tuple):
        tests = [_test(inner) for inner in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(test(inner) for test, inner in zip(tests, value, strict=True))
        )
    return _comparison("$eq", wanted)


def _comparison(name: str, operand: Any) -> Test:
    if name in ("$eq", "$ne"):
        return lambda value: bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InputError(f"No filter operator {name!r}. Use $eq, $ne, {', '.join(_ORDERINGS)}.")
    compare = _ORDERINGS[name]

    def test(value: Any) -> bool:
        try:
            return bool(compare(_number(value), _number(operand)))
        except (TypeError, ValueError):
            both_text = isinstance(value, str) and isinstance(operand, str)
            return both_text and bool(compare(value, operand))

    return test


def _number(value: Any) -> float:
    # Large integers lose digits as floats.
    return value if isinstance(value, int) else float(value)


def fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InputError(f"No match type {condition.match_type!r}. Use prefix or suffix.")
    size = len(condition.path)
    if size > len(namespace):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    pairs = zip(condition.path, namespace[start:], strict=False)
    return all(wanted in ("*", label) for wanted, label in pairs)
