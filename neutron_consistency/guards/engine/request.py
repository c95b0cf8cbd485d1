"""What the guards share that follow one request through Neutron."""

from __future__ import annotations

import contextlib
import functools
import threading
from typing import Any, Callable, Generic, Iterator, TypeVar

from neutron_lib import context as n_context
from neutron_lib.callbacks import priority_group
from oslo_log import log as logging

from neutron_consistency.compat import callbacks

LOG = logging.getLogger(__name__)

_State = TypeVar('_State')


class Running(threading.local, Generic[_State]):
    """What a guard knows of this thread's request, if it guards one."""

    state: _State | None = None

    @contextlib.contextmanager
    def during(self, state: _State) -> Iterator[_State]:
        outer, self.state = self.state, state
        try:
            yield state
        finally:
            self.state = outer

    def subscribe(
        self,
        handler: Callable[[_State, callbacks.Event], None],
        resource: str,
        event: str,
        priority: int = priority_group.PRIORITY_DEFAULT,
    ) -> None:
        """Call handler(state, event) for the guarded requests' events only."""

        @functools.wraps(handler)
        def receive(published: callbacks.Event) -> None:
            if self.state is not None:
                handler(self.state, published)

        callbacks.subscribe(receive, resource, event, priority)


class Compensation:
    """Takes back steps of a request, whose caller must get its own error."""

    def __init__(self, request: str, context: Any) -> None:
        self._name = f'{request} {context.request_id}'
        self._context = context

    @contextlib.contextmanager
    def step(self, what: str) -> Iterator[Any]:
        """Yield an admin context. An error is logged, and not raised."""
        try:
            # A new one has neither the request's session nor its If-Match.
            copy = n_context.Context.from_dict(self._context.to_dict())
            yield copy.elevated()
        except Exception as error:
            LOG.error('%s: could not %s: %s', self._name, what, error)

    def log(self, done: str) -> None:
        LOG.info('%s: %s', self._name, done)
