"""A seam is a place in Neutron that a guard relies on.

Each can be verified without a change to Neutron, and attached later.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import operator
from typing import Any, Callable

from neutron_lib.callbacks import priority_group

from neutron_consistency.common import exceptions
from neutron_consistency.common.skipping import Reason
from neutron_consistency.compat import callbacks

CORE, IPAM, L3 = 'core', 'core.ipam', 'l3'
ANY = ('*',)


@dataclasses.dataclass(frozen=True)
class Plugins:
    core: Any = None
    l3: Any = None


@dataclasses.dataclass(frozen=True)
class Name:
    """A guard calls or reads this name of Neutron's.

    :param home: This is a plugin, module or class. It is a tuple where
        releases differ.
    :param takes: It must have these parameters, and may have `may_take`.
    :param needed: This says whether these plugins must have it.
    :param only_neutrons: If this is true, another project's code is refused.
    """

    home: Any
    name: str
    takes: tuple[str, ...] | None = None
    may_take: tuple[str, ...] = ()
    needed: Callable[[Plugins], bool] = lambda plugins: True
    only_neutrons: bool = False

    def owners(self, plugins: Plugins) -> list[Any]:
        found = []
        for home in self.home if type(self.home) is tuple else [self.home]:
            try:
                if isinstance(home, str):
                    home = operator.attrgetter(home)(plugins)
                getattr(home, self.name)
            except AttributeError:
                continue
            found.append(home)
        return found

    def verify(self, plugins: Plugins) -> None:
        owners = self.owners(plugins)
        if not owners and self.needed(plugins):
            if self.home == L3 and plugins.l3 is None:
                raise exceptions.CannotGuard(Reason.NO_L3.value, Reason.NO_L3)
            raise self.changed(f'this Neutron has no {self.name}')
        for owner in owners:
            self._verify_in(owner)

    def changed(self, how: str) -> exceptions.CannotGuard:
        return exceptions.CannotGuard(how, Reason.CHANGED, self.name)

    def _verify_in(self, owner: Any) -> None:
        if self.only_neutrons:
            module = getattr(owner.__class__, self.name).__module__
            if not module.startswith('neutron.'):
                cause = f'{Reason.OTHER_L3.value}, {module}'
                raise exceptions.CannotGuard(cause, Reason.OTHER_L3)
        if self.takes is None:
            return
        found = tuple(inspect.signature(getattr(owner, self.name)).parameters)
        first, further = found[: len(self.takes)], found[len(self.takes) :]
        is_known = self.may_take == ANY or set(further) <= set(self.may_take)
        if first != self.takes or not is_known:
            raise self.changed(
                f'{self.name} takes ({", ".join(found)}), '
                f'not ({", ".join(self.takes)})'
            )


class Method(Name):
    """It is wrapped on the loaded plugin. A hook gets (original, ...)."""

    def attach(self, plugins: Plugins, hook: Callable[..., Any]) -> None:
        for owner in self.owners(plugins):
            setattr(owner, self.name, _wrap(getattr(owner, self.name), hook))

    def pass_by(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs)


@dataclasses.dataclass(frozen=True)
class Event:
    """This is a callback event of Neutron's.

    Its hook gets a callbacks.Event.
    """

    resource: str
    event: str
    priority: int = priority_group.PRIORITY_DEFAULT

    def verify(self, plugins: Plugins) -> None:
        """Events are public, and nothing lists those that are published."""

    def attach(self, plugins: Plugins, hook: Callable[..., Any]) -> None:
        callbacks.subscribe(hook, self.resource, self.event, self.priority)

    def pass_by(self, event: callbacks.Event) -> None:
        pass


def public(home: str, *names: str, **how: Any) -> tuple[Name, ...]:
    """Return the seams of public methods, whose parameters never change."""
    return tuple(Name(home, name, **how) for name in names)


def _wrap(original: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    return wrapped
