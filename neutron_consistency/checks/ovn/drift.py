"""OVN's northbound rows say what Neutron's tables say.

The five checks share one comparison. Neutron commits before it writes to OVN,
so a suspect is read again on both sides, and a request in flight is left out.
"""

from __future__ import annotations

import time
from typing import Callable, Collection, Iterator, Optional

from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ovn import address_groups
from neutron_consistency.checks.ovn import dhcp
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import groups
from neutron_consistency.checks.ovn import routers
from neutron_consistency.checks.ovn import switches
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

# Compares the resources that have these ids, or all of its kind.
Family = Callable[[Look, Optional[Collection[str]]], Iterator[Fault]]

_SECONDS_BETWEEN_READINGS = 1


class OvnCheck(base.Check):
    resource_type = 'ovn'  # a finding has the type of its own resource
    asks = ('ovn',)

    @staticmethod
    def wrong_database(scan: base.Scan) -> str | None:
        return scan.once(
            'wrong ovn', lambda: ovn_holders.wrong_database(scan.cloud)
        )

    def require_our_database(self, scan: base.Scan) -> None:
        if why := self.wrong_database(scan):
            raise exceptions.Unknown(why)


class WrongDatabase(OvnCheck):
    """Against such a database, every resource would look damaged."""

    name = 'ovn-wrong-database'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        if why := self.wrong_database(scan):
            yield self.finding(
                (),
                f'{why} The brake holds every repair that needs OVN. Check '
                '[ovn] ovn_nb_connection. If it is right, restore a backup, '
                'or fill the database with neutron-ovn-db-sync-util.',
                resource_id=scan.cloud.ovn.north.name,
            )._replace(trips_brake=True)


class _Drift(OvnCheck):
    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        self.require_our_database(scan)
        for each in scan.once('ovn drift', lambda: _confirmed(scan)):
            if each.check == self.name:
                yield self._report(each)

    def _report(self, each: Fault) -> finding.Finding:
        resource = each.resource
        found = self.finding(
            (resource.id, each.key),
            each.detail,
            *filter(None, [each.action]),
            resource_id=resource.id,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(
                resource.revision, each.detail, each.warning
            ),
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


def _confirmed(scan: base.Scan) -> list[Fault]:
    look = Look(scan.cloud)
    suspects = {family: list(family(look, ids)) for family, ids in _plan(scan)}
    # Before a repair, this reading is itself the second.
    if any(suspects.values()) and not scan.scope.resource_id:
        time.sleep(_SECONDS_BETWEEN_READINGS)
        look = Look(scan.cloud)
        for family, first in suspects.items():
            ids = {f.resource.part_of or f.resource.id for f in first}
            seen = {each.evidence for each in first}
            again = family(look, ids) if ids else iter(())
            first[:] = [each for each in again if each.evidence in seen]
    found = [each for faults in suspects.values() for each in faults]
    if scan.is_narrow:  # a diagnosis, which must not take them for healthy
        return found
    with scan.db.read() as db:
        busy = ovn_revisions.in_flight(db, set().union(*map(_ids, found)))
    return [each for each in found if busy.isdisjoint(_ids(each))]


def _ids(each: Fault) -> set[str]:
    return {each.resource.id, each.key}


def _plan(scan: base.Scan) -> Iterator[tuple[Family, Collection[str] | None]]:
    """Each family that can have a finding in the scope, with its ids."""
    if scan.is_narrow:
        yield groups.faults, scan.only(kinds.SECURITY_GROUP)
        yield address_groups.faults, scan.only(kinds.ADDRESS_GROUP)
        yield routers.faults, scan.only('router')
        yield dhcp.faults, scan.only('subnet')
        yield switches.of_ports(scan.only('port')), scan.only('network')
        return
    scope = scan.scope
    one = [scope.resource_id] if scope.resource_id else None
    if not (scope.network_id or scope.subnet_id or scope.port_id):
        yield groups.faults, one
        yield address_groups.faults, one
        yield routers.faults, one
    if not scope.port_id:
        yield dhcp.faults, one or scan.db.ask(_subnets, scope)
    network_id = scope.network_id or scan.db.ask(_network, scope)
    if network_id and scope.port_id:
        yield switches.of_ports({scope.port_id}), [network_id]
    elif network_id:
        yield switches.faults, [network_id]
    elif not one:
        yield switches.faults, None


def _subnets(db: sql.Connection, scope: finding.Scope) -> list[str] | None:
    if scope.subnet_id or not scope.network_id:
        return [scope.subnet_id] if scope.subnet_id else None
    here = t.subnets.c.network_id == scope.network_id
    return [r.id for r in db.execute(sql.select(t.subnets.c.id).where(here))]


def _network(db: sql.Connection, scope: finding.Scope) -> str | None:
    for table, id in (t.ports, scope.port_id), (t.subnets, scope.subnet_id):
        if id and (row := rows.get(db, table, id=id)):
            return row.network_id
    return None
