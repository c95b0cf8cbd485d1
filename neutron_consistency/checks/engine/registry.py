"""The registry has every check, even other packages', in running order."""

from __future__ import annotations

import fnmatch
import functools
import importlib
import pkgutil
import re
from typing import Any, Iterable, Iterator, Mapping

from stevedore import driver
from stevedore import named

from neutron_consistency import checks
from neutron_consistency.actions import base as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.own.finding import Finding

NAMESPACE = 'neutron_consistency.checks'

# Repairs follow this order too. Bindings come before whole ports, since
# Neutron 18 deletes no port without one. Other modules follow by name.
_FIRST = (
    # These close what is open to all, and remove rows that hold an address.
    'ovn.drift',
    'ipam.addresses',
    'ipam.subnets',
    'segments.ids',
    'ports.bindings',
    'dhcp.agent_ports',
    'routers.missing_devices',
    'nova.gone',
    'nova.builds',
    'nova.bindings',
    'dhcp.orphans',
    'routers.floating_ips',
    'segments.hosts',
    'ipam.duplicates',
    'ipam.pools',
    'routers.agent_gateways',
    'projects.deleted',
    'projects.quotas',
    'routers.attributes',
    'routers.port_links',
    'routers.routing',
)
_NAME = re.compile(r'[a-z][a-z0-9-]{0,63}')


class _Broken(base.Check):
    """This stands for a check that could not be loaded, and always fails."""

    resource_type = 'check'

    def __init__(self, name: str, why: str) -> None:
        self.name, self._why = name, text.printable(why)

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        raise exceptions.Unknown(self._why)


@functools.lru_cache(maxsize=None)
def all_checks() -> Mapping[str, base.Check]:
    found = {check.name: check for check in _ours()}
    manager: named.NamedExtensionManager[object] = named.NamedExtensionManager(
        NAMESPACE, names=[]
    )
    for name in sorted({point.name for point in manager.list_entry_points()}):
        if name in found or not _NAME.fullmatch(name):
            why = f'Its entry point {name} has a name that is taken or wrong.'
            alias = f'broken-{finding.derive_id(name)[:8]}'
            found[alias] = _Broken(alias, why)
        else:
            found[name] = _load(name)
    return found


def _ours() -> Iterator[base.Check]:
    prefix = f'{checks.__name__}.'
    modules = pkgutil.walk_packages(checks.__path__, prefix)
    first = (prefix + name for name in _FIRST)
    for name in dict.fromkeys([*first, *sorted(m.name for m in modules)]):
        module = importlib.import_module(name)
        members: list[Any] = list(vars(module).values())
        for member in members:
            if (
                base.Check in getattr(member, '__mro__', ())
                and member.__module__ == module.__name__
                and 'name' in vars(member)
            ):
                yield member()


def _load(name: str) -> base.Check:
    try:
        check: object = driver.DriverManager(
            NAMESPACE, name, invoke_on_load=True
        ).driver
    except (Exception, SystemExit) as error:
        return _Broken(name, f'It could not be loaded: {error!r}')
    if not (
        isinstance(check, base.Check)
        and getattr(check, 'name', None) == name
        and _NAME.fullmatch(str(getattr(check, 'resource_type', ''))[:32])
    ):
        return _Broken(
            name,
            'Its entry point must be a Check of the same name, with a '
            'resource_type.',
        )
    return check


def action(name: str | None) -> type[actions.Action] | None:
    """Return the action that has this name in the journal."""
    all_checks()
    # No check makes these actions any more, but old entries name them.
    importlib.import_module('neutron_consistency.actions.ovn.by_the_task')
    return actions.BY_NAME.get(name or '')


def verbs() -> list[str]:
    all_checks()
    return sorted({action.verb for action in actions.BY_NAME.values()})


def parse(
    names: Iterable[str], *, patterns: bool = False
) -> tuple[list[str], list[str]]:
    """Split names, in any ordinary spelling, into known and unknown ones.

    :param patterns: This allows ovn-*. In an option, a pattern would turn on
        the unattended repairs of checks that a later release adds.
    """
    wanted = {
        text.parse_check_name(word)
        for name in names
        for word in name.replace(',', ' ').split()
    }
    known = all_checks()
    is_match = fnmatch.fnmatchcase if patterns else str.__eq__
    matches = {w: [n for n in known if is_match(n, w)] for w in wanted}
    found = {name for names in matches.values() for name in names}
    unknown = sorted(word for word in wanted if not matches[word])
    return [name for name in known if name in found], unknown


def complaint(source: str, unknown: list[str]) -> exceptions.UsageError:
    return exceptions.UsageError(
        f'{source}: no check is called {text.printable(", ".join(unknown))}. '
        f'The checks are: {", ".join(all_checks())}.'
    )


def misspelt(options: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield a complaint for each unknown check that an option names.

    Such a name is ignored, since a typo must not stop Neutron.
    """
    for option in ('auto_repair', 'disabled_checks'):
        _, unknown = parse(options[option])
        if unknown:
            yield str(complaint(f'[consistency] {option}', unknown))
