"""Wraps a method of a loaded plugin, once its signature is verified."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from neutron_consistency.common import exceptions


def parameters(owner: Any, name: str) -> tuple[str, ...]:
    method = getattr(owner, name, None)
    if not callable(method):
        raise exceptions.CannotGuard(
            f'this Neutron has no {owner.__class__.__name__}.{name}'
        )
    return tuple(inspect.signature(method).parameters)


def wrap(
    owner: Any,
    name: str,
    expected: tuple[str, ...],
    wrapper: Callable[..., Any],
    *,
    or_more: bool = False,
) -> None:
    """Route the method's calls through wrapper(original, ...).

    :param or_more: the wrapper passes any further arguments on.
    """
    found = parameters(owner, name)
    if (found[: len(expected)] if or_more else found) != expected:
        raise exceptions.CannotGuard(
            f'{owner.__class__.__name__}.{name} takes ({", ".join(found)}), '
            f'not ({", ".join(expected)})'
        )
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)
