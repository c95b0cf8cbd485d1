"""Each router is in OVN once, with its interfaces and gateways."""

from __future__ import annotations

from typing import Collection, Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import floating_ips
from neutron_consistency.checks.ovn import port_forwardings
from neutron_consistency.checks.ovn import router_pairs
from neutron_consistency.checks.ovn import routes
from neutron_consistency.checks.ovn import snat
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.checks.ovn.router_pairs import Pair
from neutron_consistency.checks.ovn.router_pairs import Port
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.ovn_revisions import Mark


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    if not deployment.has_ovn_routers(look.conf):
        return
    for pair in router_pairs.read(look, only):
        if not pair.router:
            yield from _orphans(look, pair)
        elif not pair.router.flavor_id:  # else another driver has it
            yield from _of_router(pair)
            yield from _left_ports(look, pair)
            for port in pair.ports:
                yield from _of_port(pair, port)
            yield from snat.faults(pair)
            yield from routes.faults(pair)
            yield from floating_ips.faults(pair)
            yield from port_forwardings.faults(look, pair)


def _port_id(row: Row) -> str | None:
    """Only if the row is Neutron's."""
    if ovn.REVISION not in row.external_ids:
        return None
    return ovn.id_in(row.name, ovn.ROUTER_PORT_PREFIX)


def _orphans(look: Look, pair: Pair) -> Iterator[Fault]:
    what = 'is gone, but OVN still has it, with any addresses that it had'
    for row in pair.rows:
        if ovn.ROUTER_NAME not in row.external_ids:
            continue
        if row.all('policies') or not all(map(_port_id, pair.parts['ports'])):
            why = "it has ports or policies that are not Neutron's"
            yield pair.resource.kept(row, what, why)
        else:
            balancers = [
                each
                for each in port_forwardings.balancers(pair)
                if not port_forwardings.other_routers(look, pair, each)
            ]
            yield pair.resource.leftover(row, what, *balancers)


def _of_router(pair: Pair) -> Iterator[Fault]:
    router, is_enabled = pair.resource, bool(pair.router.admin_state_up)
    if not pair.row:
        yield router.fault(
            fault.MISSING,
            ovn.ROUTER,
            'is not in OVN, so it forwards nothing',
            actions.Rebuild(
                asks=[Mark('routers', router.id)],
                builds=pair.built(
                    ports={'name': [port.name for port in pair.ports]},
                    nat=snat.pattern(pair),
                    static_routes=routes.pattern(pair, with_extra=True),
                ),
            ),
        )
    elif (pair.row.one('enabled') is not False) != is_enabled:
        yield router.fault(
            fault.DIFFERENT,
            ovn.ROUTER,
            'is enabled, but in OVN it forwards nothing'
            if is_enabled
            else 'is disabled, but in OVN it still forwards',
            actions.Correct(
                edits.update(pair.row, enabled=is_enabled),
                relies_on=[pair.row],
            ),
        )
    for twin in pair.rows[1:]:
        what = 'is in OVN twice, and a change may reach either copy'
        if any(map(twin.all, ('ports', 'nat', 'static_routes', 'policies'))):
            yield router.kept(twin, what, 'both copies are in use')
        else:
            yield router.leftover(twin, what)


def _left_ports(look: Look, pair: Pair) -> Iterator[Fault]:
    """Neutron deletes a port as it detaches it."""
    rows = {_port_id(row) or '': row for row in pair.parts['ports']}
    strangers = rows.keys() - {'', *(port.id for port in pair.ports)}
    for id in sorted(strangers - look.ids(t.ports.c.id, strangers)):
        row = rows[id]
        networks = row.all('networks')
        yield pair.resource.leftover(
            row,
            f'has lost port {id}, but in OVN it still routes through '
            f'{", ".join(networks)}',
            *snat.made_for(pair, networks),
        )


def _of_port(pair: Pair, port: Port) -> Iterator[Fault]:
    row = next((r for r in pair.parts['ports'] if r.name == port.name), None)
    networks = {address.with_prefix for address in port.addresses}
    if not networks:
        return  # OVN refuses a router port without one
    values = {'mac': port.mac, 'networks': ovsdb.set_of(sorted(networks))}
    if row:
        has = set(row.all('networks'))
        if wrong := fault.differences(
            ('its MAC', row.one('mac'), port.mac),
            ('its address list', has, networks),
        ):
            yield pair.resource.fault(
                fault.DIFFERENT,
                port.id,
                f'answers wrongly on port {port.id}: in OVN {wrong}',
                actions.Correct(
                    edits.update(row, **values),
                    removes=snat.made_for(pair, has - networks),
                    relies_on=[row],
                ),
            )
    elif not port.is_gateway:
        yield _missing_interface(pair, port, values)
    elif pair.row:  # else it comes with its router
        # Neutron adds the routes and the SNAT too, even if they are there.
        is_alone = not any(map(pair.has, pair.gateways))
        again = [*routes.defaults(pair), *snat.neutrons(pair)]
        yield pair.rebuild(
            port.id,
            f'lacks its gateway {port.id} in OVN, so it has no way out',
            pair.built(
                ports={'name': [port.name]},
                nat=snat.pattern(pair),
                static_routes=routes.pattern(pair, with_extra=False),
            ),
            again if is_alone else (),
            has_gateway=not is_alone,
        )


def _missing_interface(pair: Pair, port: Port, values: ovsdb.Json) -> Fault:
    """Old releases would add SNAT rows twice. They update it correctly."""
    labels = {
        ovn.REVISION: '-1',
        ovn.NETWORK: ovn.NEUTRON_PREFIX + port.network_id,
        ovn.ROUTER_NAME: pair.resource.id,
        ovn.SUBNET_IDS: ' '.join(a.subnet.id for a in port.addresses),
    }
    return pair.resource.fault(
        fault.MISSING,
        port.id,
        f'lacks its interface {port.id} in OVN, so network {port.network_id} '
        'is cut off from it',
        pair.add(
            'ports',
            name=port.name,
            external_ids=ovsdb.map_of(labels),
            asks=[Mark('router_ports', port.id)],
            **values,
        ),
    )
