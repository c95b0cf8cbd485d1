"""Each router is in OVN once, with its interfaces and gateways."""

from __future__ import annotations

import itertools
from typing import Collection, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import floating_ips
from neutron_consistency.checks.ovn import port_forwardings
from neutron_consistency.checks.ovn import router_ports
from neutron_consistency.checks.ovn import router_rows
from neutron_consistency.checks.ovn import routes
from neutron_consistency.checks.ovn import snat
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    if not deployment.has_ovn_routers(snapshot.conf):
        return
    for router in router_rows.read(snapshot, only):
        if not router.record:
            yield from _orphans(snapshot, router)
        elif not router.record.flavor_id:  # A flavor has its own driver.
            for found in router.resource.isolated(_of_parts(snapshot, router)):
                yield found.compared_with(router.row, router.record.revision)


def _of_parts(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    yield from _of_router(router)
    if router.row:  # A missing router is rebuilt with all of these.
        yield from _leftover_ports(snapshot, router)
        for port in router.ports:
            yield from router_ports.faults(snapshot, router, port)
        yield from snat.faults(router)
        yield from routes.faults(snapshot, router)
    yield from floating_ips.faults(snapshot, router)
    yield from port_forwardings.faults(snapshot, router)


def _port_id(row: Row) -> str | None:
    """Return the id of the row's port, or None if it is not Neutron's row."""
    if ovn.REVISION not in row.external_ids:
        return None
    return ovn.id_in(row.name, ovn.ROUTER_PORT_PREFIX)


def _orphans(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    what = 'is gone, but OVN still has it, with any addresses that it had'
    for row in router.rows:
        if ovn.ROUTER_NAME not in row.external_ids:
            continue
        if row.all('policies') or not all(
            map(_port_id, router.parts['ports'])
        ):
            why = "it has ports or policies that are not Neutron's"
            found = router.resource.kept(row, what, why)
        else:
            balancers = [
                each
                for each in port_forwardings.balancers(router)
                if not port_forwardings.other_routers(snapshot, router, each)
            ]
            found = router.resource.leftover(row, what, *balancers)
        yield found.answering_for(itertools.chain(*router.parts.values()))


def _of_router(router: RouterRows) -> Iterator[Fault]:
    resource, is_enabled = (
        router.resource,
        bool(router.in_neutron.admin_state_up),
    )
    if not router.row:
        yield resource.fault(
            fault.MISSING,
            ovn.ROUTER,
            'is not in OVN, so it forwards nothing',
            actions.Rebuild(
                actions.Stage.ROUTER,
                router.subjects,
                *map(Part, (ovn.ROUTER, ovn.ROUTER_PORT, ovn.ROUTE, ovn.NAT)),
                writes.named(
                    ovn.CHASSIS_GROUP, ovn.NEUTRON_PREFIX + resource.id
                ),
            ),
        )
    elif (router.row.one('enabled') is not False) != is_enabled:
        yield resource.fault(
            fault.DIFFERENT,
            ovn.ROUTER,
            'is enabled, but in OVN it forwards nothing'
            if is_enabled
            else 'is disabled, but in OVN it still forwards',
            actions.Rewrite(
                actions.Stage.ROUTER,
                router.subjects,
                writes.over(router.row, 'enabled'),
            ),
        )
    for twin in router.rows[1:]:
        what = 'is in OVN twice, and a change may reach either copy'
        if any(map(twin.all, ('ports', 'nat', 'static_routes', 'policies'))):
            yield resource.kept(twin, what, 'both copies are in use')
        else:
            yield resource.leftover(twin, what)


def _leftover_ports(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    """Yield the router ports whose port Neutron has detached and deleted."""
    rows = {_port_id(row) or '': row for row in router.parts['ports']}
    strangers = rows.keys() - {'', *(port.port.id for port in router.ports)}
    for id in sorted(strangers - snapshot.ids(t.ports.c.id, strangers)):
        row = rows[id]
        networks = row.all('networks')
        yield router.resource.leftover(
            row,
            f'has lost port {id}, but in OVN it still routes through '
            f'{", ".join(networks)}',
            *snat.made_for(router, networks),
        )
