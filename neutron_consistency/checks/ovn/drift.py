"""OVN's northbound rows say what Neutron's tables say.

The five checks share one comparison. Neutron commits before it writes to OVN,
so a suspect is read again on both sides, and a request in flight is left out.
"""

from __future__ import annotations

import itertools
import time
from typing import Callable, Collection, Iterable, Iterator, Optional

from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ovn import address_groups
from neutron_consistency.checks.ovn import dhcp
from neutron_consistency.checks.ovn import dns
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import groups
from neutron_consistency.checks.ovn import orphans
from neutron_consistency.checks.ovn import ports
from neutron_consistency.checks.ovn import qos
from neutron_consistency.checks.ovn import routers
from neutron_consistency.checks.ovn import switches
from neutron_consistency.checks.ovn.dependents import Dependents
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.other_filters import OtherFilters
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

# A family compares the resources that have these ids, or all of its kind.
Family = Callable[[Snapshot, Optional[Collection[str]]], Iterator[Fault]]

# A finding has this revision while a request may be writing its row.
IN_FLIGHT = 'in-flight'

_SECONDS_BETWEEN_READINGS = 1
# A recheck runs each of these families for the resources of these kinds.
_OWNERS = (kinds.PORT, kinds.ROUTER, kinds.NETWORK)
_BY_ROW: dict[Family, tuple[str, ...]] = {
    qos.faults: _OWNERS,
    dns.faults: (drafter.DNS_RECORDS,),
    orphans.faults: _OWNERS,
}


class OvnCheck(base.Check):
    resource_type = 'ovn'  # Each finding gets the type of its own resource.
    asks = ('ovn',)


def _wrong_database(scan: base.Scan) -> str | None:
    return scan.once(
        'wrong ovn', lambda: ovn_holders.wrong_database(scan.cloud)
    )


def require_our_database(scan: base.Scan) -> None:
    if why := _wrong_database(scan):
        raise exceptions.Unknown(why)


class WrongDatabase(OvnCheck):
    """Against such a database, every resource would look damaged."""

    name = 'ovn-wrong-database'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        if why := _wrong_database(scan):
            detail = (
                f'{why} The brake holds every repair that needs OVN. Check '
                '[ovn] ovn_nb_connection. If it is right, restore a backup, '
                'or fill the database with neutron-ovn-db-sync-util.'
            )
            name = scan.cloud.ovn.north.name
            found = self.finding((), detail, resource_id=name)
            yield found._replace(brake_cause=detail)


class _Drift(OvnCheck):
    def find(self, scan: base.Scan) -> Iterator[Finding]:
        require_our_database(scan)
        faults, busy, unread = scan.once('ovn drift', lambda: _compare(scan))
        cause = _restore_cause(f for f in faults if busy.isdisjoint(f.writers))
        # A repair and a diagnosis must not take a row in flight for healthy.
        keeps_all = scan.is_narrow or scan.is_recheck
        for each in faults:
            is_unread = each.row == fault.NOT_COMPARED
            if is_unread and scan.scope.resource_id == each.resource.id:
                raise exceptions.Unknown(each.detail)
            if each.check != self.name:
                continue
            found = self._report(each)._replace(brake_cause=cause)
            if busy.isdisjoint(each.writers):
                scan.warning = cause
                yield found
            elif keeps_all:
                yield found._replace(revision=IN_FLIGHT)
            elif scan.scope.covers(found):
                scan.undecided.add(found.id)
        if self.name in unread:
            raise unread[self.name]
        strange = sum(each.row == fault.NOT_COMPARED for each in faults)
        if strange and fault.DIFFERENT in scan.unwanted:
            scan.warning = text.sentences(
                scan.warning,
                f'{strange} resource(s) could not be compared. The check '
                f'{fault.DIFFERENT} names them.',
            )
        if left_out := len(scan.undecided):
            scan.warning = text.sentences(
                scan.warning,
                f'{left_out} difference(s) are left out, since a request may '
                'still be writing those rows. Check again in a minute.',
            )

    def _report(self, each: Fault) -> Finding:
        resource = each.resource
        if each.action:
            each.action.writers = each.writers
        found = self.finding(
            (resource.id, each.row),
            each.detail,
            *filter(None, [each.action]),
            resource_id=resource.id,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(
                resource.revision, each.detail, each.warning
            ),
            row=each.row,
            addresses=each.addresses,
            touches=each.touches,
            **{key: getattr(resource, key) for key in constants.PLACE},
        )
        return found._replace(resource_type=resource.type).warning(
            each.warning
        )


class Unfiltered(_Drift):
    name = fault.UNFILTERED


class Leftover(_Drift):
    name = fault.LEFTOVER


class Missing(_Drift):
    name = fault.MISSING


class Different(_Drift):
    name = fault.DIFFERENT


class Down(_Drift):
    name = fault.DOWN


def _restore_cause(faults: Iterable[Fault]) -> str | None:
    """Return the brake's message, if OVN seems newer than Neutron's tables."""
    signs = sorted({each.restore_sign for each in faults if each.restore_sign})
    if not signs:
        return None
    return (
        f"OVN is ahead of Neutron's tables: {text.listed(signs, 3)}. Was "
        "Neutron's database restored from a backup? A repair of OVN could "
        'then cut off running servers, so the brake holds it unless you name '
        'its finding.'
    )


def _compare(
    scan: base.Scan,
) -> tuple[list[Fault], set[str], dict[str, exceptions.Unknown]]:
    """Return the faults that two readings show, and the ids in flight.

    The third value has the error of each check that could not read enough.
    """
    snapshot = Snapshot(scan.cloud)
    suspects = {
        family: list(family(snapshot, ids)) for family, ids in _plan(scan)
    }
    unread = snapshot.unread
    every = itertools.chain(*suspects.values())
    if all(
        f.check in scan.unwanted and f.row != fault.NOT_COMPARED for f in every
    ):
        return [], set(), unread
    changing: set[str] = set()
    # Before a repair, this reading is itself the second.
    if not scan.is_recheck:
        time.sleep(_SECONDS_BETWEEN_READINGS)
        snapshot = Snapshot(scan.cloud)
        for family, first in suspects.items():
            ids = {f.resource.part_of or f.resource.id for f in first}
            seen = {each.identity: each.evidence for each in first}
            again = family(snapshot, ids) if ids else iter(())
            first[:] = [each for each in again if each.identity in seen]
            # Such a fault is still there, but a request is at work on it.
            changing.update(
                f.writers[0] for f in first if f.evidence != seen[f.identity]
            )
    dependents, filters = Dependents(snapshot), OtherFilters(snapshot)
    found = [
        each._replace(warning=_warning(each, dependents, filters))
        for faults in suspects.values()
        for each in faults
    ]
    scope = scan.scope
    is_filtered = scope.network_id or scope.subnet_id or scope.port_id
    # The brake must hold even if its sign is on another network.
    if is_filtered and not scope.resource_id and any(f.removes for f in found):
        sign = ports.restore_sign_anywhere(snapshot)
        found = [
            f._replace(restore_sign=f.restore_sign or sign) for f in found
        ]
    writers = {id for each in found for id in each.writers}
    return (
        found,
        changing | scan.db.ask(ovn_revisions.in_flight, writers),
        {**unread, **snapshot.unread},
    )


def _warning(
    each: Fault, dependents: Dependents, filters: OtherFilters
) -> str | None:
    """Return why the fault's repair may do harm."""
    if each.warning or not each.action:
        return each.warning
    if each.removes:
        return dependents.warning(each.removes, each.writers[0])
    opens_traffic = each.check in (fault.MISSING, fault.DIFFERENT)
    return filters.warning(each) if opens_traffic else None


def _plan(scan: base.Scan) -> Iterator[tuple[Family, Collection[str] | None]]:
    """Yield each family that can have a finding in the scope, with its ids."""
    if scan.is_narrow:
        yield groups.faults, scan.only(kinds.SECURITY_GROUP)
        yield address_groups.faults, scan.only(kinds.ADDRESS_GROUP)
        yield routers.faults, scan.only('router')
        yield dhcp.faults, scan.only('subnet')
        yield switches.of_ports(scan.only('port')), scan.only('network')
        # A diagnosis can do without these, which may read whole tables.
        for family, ids in _BY_ROW.items() if scan.is_recheck else ():
            if only := set().union(*map(scan.only, ids)):
                yield family, only
        return
    scope = scan.scope
    one = [scope.resource_id] if scope.resource_id else None
    if not (scope.network_id or scope.subnet_id or scope.port_id):
        yield groups.faults, one
        yield address_groups.faults, one
        yield routers.faults, one
        yield from ((family, one) for family in _BY_ROW)
    if not scope.port_id:
        yield dhcp.faults, one or scan.db.ask(_subnets, scope)
    network_id = scope.network_id or scan.db.ask(_network, scope)
    if network_id and scope.port_id:
        yield switches.of_ports({scope.port_id}), [network_id]
        yield qos.faults, [scope.port_id]
    elif network_id:
        yield switches.faults, [network_id]
        yield qos.faults, scan.db.ask(_ports, network_id)
        yield dns.faults, [network_id]
    elif not one:
        yield switches.faults, None


def _subnets(db: sql.Connection, scope: finding.Scope) -> list[str] | None:
    if scope.subnet_id or not scope.network_id:
        return [scope.subnet_id] if scope.subnet_id else None
    here = t.subnets.c.network_id == scope.network_id
    return [r.id for r in db.execute(sql.select(t.subnets.c.id).where(here))]


def _ports(db: sql.Connection, network_id: str) -> list[str]:
    here = t.ports.c.network_id == network_id
    return [r.id for r in db.execute(sql.select(t.ports.c.id).where(here))]


def _network(db: sql.Connection, scope: finding.Scope) -> str | None:
    for table, id in (t.ports, scope.port_id), (t.subnets, scope.subnet_id):
        if id and (row := rows.get(db, table, id=id)):
            return row.network_id
    return None
