"""A guard's hooks share state within one request, and find it by its type."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Iterator, TypeVar

from neutron_lib import context as n_context
from oslo_log import log as logging

LOG = logging.getLogger(__name__)

_State = TypeVar('_State')


class _Scope(threading.local):
    def __init__(self) -> None:
        self.states: dict[type, Any] = {}
        self.request_ids: dict[type, str] = {}


_scope = _Scope()


def current(kind: type[_State]) -> _State | None:
    return _scope.states.get(kind)


@contextlib.contextmanager
def during(state: _State) -> Iterator[_State]:
    kind = type(state)
    outer, _scope.states[kind] = current(kind), state
    try:
        yield state
    finally:
        _scope.states[kind] = outer


def end(kind: type) -> None:
    """Leave the rest of the request to Neutron."""
    _scope.states[kind] = None


def state_of(context: Any, kind: type[_State]) -> _State:
    """For a guard that wraps nothing, and so does not see a request end."""
    if _scope.request_ids.get(kind) != context.request_id:
        _scope.request_ids[kind] = context.request_id
        _scope.states[kind] = kind()
    return _scope.states[kind]


def apart(context: Any) -> Any:
    """Return a copy of the context without its session and its If-Match."""
    return n_context.Context.from_dict(context.to_dict())


class RivalError(Exception):
    """Another request may need what a clean-up was about to take back."""


class Compensation:
    """Takes back steps of a request, whose caller must get its own error."""

    def __init__(self, request: str, context: Any) -> None:
        self._name = f'{request} {context.request_id}'
        self._context = context

    @contextlib.contextmanager
    def step(self, what: str) -> Iterator[Any]:
        """Yield an admin context. An error is logged, and not raised."""
        try:
            yield apart(self._context).elevated()
        except RivalError:
            self.log(f'did not {what}: another request may rely on it')
        except Exception as error:
            LOG.error('%s: could not %s: %s', self._name, what, error)

    def log(self, done: str) -> None:
        LOG.info('%s: %s', self._name, done)
