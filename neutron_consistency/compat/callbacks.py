"""Callback events carry keywords in old releases, a payload in new ones."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

from neutron_lib.callbacks import exceptions
from neutron_lib.callbacks import priority_group
from neutron_lib.callbacks import registry

# Before and after Neutron's own subscribers, of which ML2's have priority 0.
EARLY = -10000
LATE = priority_group.PRIORITY_DEFAULT + 10000


class Event:
    """This is a callback event, in the same form for every release."""

    def __init__(self, resource: str, keywords: dict[str, Any]) -> None:
        self.resource = resource
        self._keywords = keywords
        self.payload: Any = keywords.get('payload')

    @property
    def context(self) -> Any:
        if self.payload:
            return self.payload.context
        return self._keywords['context']

    @property
    def state(self) -> Any:
        """Return the resource as the event leaves it."""
        if self.payload:
            return self.payload.latest_state
        return self._keywords[self.resource]

    @property
    def previous(self) -> Any:
        """Return the resource as an update found it."""
        if self.payload:
            return self.payload.states[0]
        old = self._keywords.get(f'old_{self.resource}')
        return old or self._keywords[f'original_{self.resource}']

    @property
    def resource_id(self) -> str:
        if self.payload:
            return self.payload.resource_id or self.state['id']
        return self._keywords.get(f'{self.resource}_id') or self.state['id']


def subscribe(
    handler: Callable[[Event], None],
    resource: str,
    event: str,
    priority: int = priority_group.PRIORITY_DEFAULT,
) -> None:
    def receive(resource: str, event: str, trigger: Any, **kw: Any) -> None:
        handler(Event(resource, kw))

    # Neutron names a failing subscriber by these.
    receive.__qualname__ = handler.__qualname__
    receive.__module__ = handler.__module__
    registry.subscribe(receive, resource, event, priority)


@contextlib.contextmanager
def unwrapped(kind: type[Exception]) -> Iterator[None]:
    """Raise a subscriber's error of this kind itself, as callers expect it."""
    try:
        yield
    except exceptions.CallbackFailure as failure:
        for error in failure.inner_exceptions:
            if isinstance(error, kind):
                raise error from None
        raise
