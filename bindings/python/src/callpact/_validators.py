"""What a Pydantic model's validators need beside a value: their context, and a wait for those that are `async`."""

import contextvars
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ._core_nodes import CHILDREN, Node, all_nodes, is_validator

validation_context: contextvars.ContextVar[object] = contextvars.ContextVar("validation_context", default=None)
"""What validators see as `info.context`."""


@contextmanager
def in_context(context: object) -> Iterator[None]:
    token = validation_context.set(context)
    try:
        yield
    finally:
        validation_context.reset(token)


def _waiting_for(validator: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(validator)
    def wait(*arguments: object) -> Any:
        made = validator(*arguments)
        if type(made) is not types.CoroutineType:
            return made
        # Only a program that has async validators pays for importing `asyncio`.
        from ._async_validators import wait_for

        return wait_for(made)

    return wait


def _named_by(function: types.FunctionType) -> list[object]:
    """The variables that `function` reads, and those of their attributes that it names."""
    names, variables = function.__code__.co_names, []
    for cell in function.__closure__ or ():
        # A cell is empty until its variable is assigned.
        with suppress(ValueError):
            variables.append(cell.cell_contents)
    variables += [function.__globals__[name] for name in names if name in function.__globals__]
    return variables + [inspect.getattr_static(it, name, None) for it in variables for name in names]


def _may_give_coroutine(function: Any) -> bool:
    """Whether it is `async`, or stands for what is: as a partial, a decorator, a callable object or a lambda."""
    if isinstance(function, functools.partial):
        return _may_give_coroutine(function.func)
    inner = inspect.unwrap(function)
    is_lambda = isinstance(inner, types.FunctionType) and inner.__name__ == "<lambda>"
    called = [function, inner, type(inner).__call__, *(_named_by(inner) if is_lambda else ())]
    return any(map(inspect.iscoroutinefunction, called))


def _is_async(node: Node) -> bool:
    return node["type"].startswith("function-") and _may_give_coroutine(node["function"]["function"])


def has_async_validators(schema: Node) -> bool:
    return any(_is_async(node) for node, _ in all_nodes(schema, {}))


def with_plain_validators(part: Any, *, awaits: bool) -> Any:
    """A copy of a core schema, in which each validator's coroutine is awaited. Any function may return one.

    `awaits` says whether the whole schema is known to have an `async` validator.
    """
    if isinstance(part, list | tuple):
        return type(part)(with_plain_validators(it, awaits=awaits) for it in part)
    if not isinstance(part, dict):
        return part
    if not isinstance(part.get("type"), str):
        return {key: with_plain_validators(it, awaits=awaits) for key, it in part.items()}
    if (
        awaits
        and part.get("custom_init")
        and any(_is_async(it) or it["type"] == "definition-ref" for it, _ in all_nodes(part, {}))
    ):
        # That method runs the model's own validator, which would take a coroutine for the valid value.
        raise TypeError(f"async validators cannot run in {part['cls'].__name__}, which has an `__init__` of its own")
    node = {key: with_plain_validators(it, awaits=awaits) if key in CHILDREN else it for key, it in part.items()}
    if is_validator(node) or _is_async(node):
        node["function"] = node["function"] | {"function": _waiting_for(node["function"]["function"])}
    return node
