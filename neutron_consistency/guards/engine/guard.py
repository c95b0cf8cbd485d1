"""A guard is a declaration: its name, its option and its seams."""

from __future__ import annotations

import dataclasses
import functools
from typing import (
    Any,
    Callable,
    ClassVar,
    Iterator,
    NamedTuple,
    Protocol,
    TypeVar,
)

from neutron_lib.callbacks import priority_group
from oslo_config import cfg

from neutron_consistency.common import exceptions
from neutron_consistency.common.skipping import Reason
from neutron_consistency.compat import seams
from neutron_consistency.guards.engine import request

_Function = TypeVar('_Function', bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Server(seams.Plugins):
    """A guard gets Neutron's plugins and options.

    The bulk guard tells `on_bulk_verdict` whether it can follow ML2's bulk.
    """

    conf: cfg.ConfigOpts = dataclasses.field(default_factory=lambda: cfg.CONF)
    on_bulk_verdict: Callable[[bool], None] = lambda works: None


class Seam(Protocol):
    """A seam calls a guard's hook. Without the guard, `pass_by` happens."""

    @property
    def pass_by(self) -> Callable[..., Any]: ...

    def verify(self, plugins: seams.Plugins) -> None: ...

    def attach(
        self, plugins: seams.Plugins, hook: Callable[..., Any]
    ) -> None: ...


class Hook(NamedTuple):
    seam: Seam
    method: str
    during: type | None

    def bound_to(self, part: Part) -> Callable[..., Any]:
        method, kind = getattr(part, self.method), self.during
        if kind is None:
            return method

        @functools.wraps(method)
        def in_scope(*args: Any, **kwargs: Any) -> Any:
            state: object = request.current(kind)
            if state is None:
                return self.seam.pass_by(*args, **kwargs)
            return method(state, *args, **kwargs)

        return in_scope


def at(
    seam: Seam, during: type | None = None
) -> Callable[[_Function], _Function]:
    """Declare a guard's method as the hook of that seam.

    :param during: Call it only while the request has a state of this type,
        and with that state as its first argument.
    """

    def declare(method: _Function) -> _Function:
        hook = Hook(seam, method.__name__, during)
        vars(method).setdefault('hooks', []).append(hook)
        return method

    return declare


def on(
    resource: str,
    event: str,
    priority: int = priority_group.PRIORITY_DEFAULT,
    during: type | None = None,
) -> Callable[[_Function], _Function]:
    return at(seams.Event(resource, event, priority), during)


class Part:
    """A part has the hooks for one job of a guard."""

    # The hooks call or read these names of Neutron's.
    calls: ClassVar[tuple[seams.Name, ...]] = ()

    def __init__(self, server: Server) -> None:
        self._server, self._core, self._l3 = server, server.core, server.l3

    @classmethod
    def hooks(cls) -> Iterator[Hook]:
        for member in vars(cls).values():
            if callable(member):
                yield from getattr(member, 'hooks', ())


class Guard(Part):
    """A guard has hooks of its own, and those of the parts that it lists."""

    name: ClassVar[str]
    option: ClassVar[str]
    # Neutron does not start if the option is on and the guard does not fit.
    is_required: ClassVar[bool] = False
    parts: ClassVar[tuple[type[Part], ...]] = ()

    @classmethod
    def relied_on(cls) -> Iterator[Seam | seams.Name]:
        """Yield every seam that the guard or one of its parts needs."""
        for part in (*cls.parts, cls):
            yield from (hook.seam for hook in part.hooks())
            yield from part.calls

    def names(self) -> list[str]:
        """Return the names that `status` shows while the guard is in place."""
        return [self.name]

    def install(self) -> None:
        """Attach every hook, or none.

        :raises CannotGuard: with the most basic of the reasons.
        """
        errors = []
        for seam in self.relied_on():
            try:
                seam.verify(self._server)
            except exceptions.CannotGuard as error:
                errors.append(error)
        if errors:
            raise min(errors, key=lambda e: list(Reason).index(e.reason))
        for part in (*(kind(self._server) for kind in self.parts), self):
            for hook in part.hooks():
                hook.seam.attach(self._server, hook.bound_to(part))
