"""A network's switch answers for the DNS names of its ports, and no others."""

from __future__ import annotations

import ipaddress
from typing import Collection, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_REVERSE = '.arpa'


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    rows = _rows(snapshot, only)
    known = snapshot.ids(t.networks.c.id, rows) | snapshot.ids(
        t.segments.c.id, rows
    )
    for id in sorted(rows.keys() - known):
        network = fault.Resource(kinds.NETWORK, id, network_id=id)
        for row in rows[id]:
            yield network.leftover(
                row, 'is gone, but OVN still has its DNS names'
            )
    if not deployment.has_port_dns(snapshot.conf):
        return
    ids = snapshot.ids(t.networks.c.id, only)
    for batch in paging.batches(sorted(ids), 100):
        ports = snapshot.db.ask(_named_ports, batch)
        names = ovn.row_names(id for id in batch if ports[id] or rows[id])
        for switch in snapshot.north.named(
            ovn.SWITCH, 'name dns_records', names
        ):
            id = ovn.id_in(switch.name) or ''
            held = [r for r in rows[id] if r.uuid in switch.all('dns_records')]
            network = fault.Resource(kinds.NETWORK, id, network_id=id)
            yield from network.isolated(
                _of_network(snapshot, network, held, ports[id])
            )


def _rows(
    snapshot: Snapshot, only: Collection[str] | None
) -> dict[str, list[Row]]:
    names = None if only is None else ovn.row_names(only)
    found = snapshot.labelled(
        ovn.DNS, 'records external_ids', 'ls_name', names, at_once=20
    )
    return paging.grouped(
        (id, row)
        for row in found
        if (id := ovn.id_in(row.external_ids.get('ls_name', '')))
        and (only is None or id in only)
    )


def _named_ports(
    db: sql.Connection, ids: list[str]
) -> dict[str, list[sql.Row]]:
    """Return a row for each address of a port that Neutron gives a name."""
    port = t.ports.c
    query = sql.select(
        port.network_id,
        port.id,
        t.port_dns.c.dns_name,
        t.addresses.c.ip_address,
    ).where(
        port.network_id.in_(ids),
        port.device_id != '',
        t.port_dns.c.port_id == port.id,
        t.port_dns.c.dns_name != '',
        t.addresses.c.port_id == port.id,
    )
    return paging.grouped((row.network_id, row) for row in db.execute(query))


def _of_network(
    snapshot: Snapshot,
    network: fault.Resource,
    rows: list[Row],
    addresses: list[sql.Row],
) -> Iterator[Fault]:
    has = {k.lower(): v for row in rows for k, v in row.map('records').items()}
    if has and not addresses:
        yield network.leftover(
            rows[0], 'has no DNS names, but OVN answers for some'
        )
        return
    by_name = paging.grouped(
        (each.dns_name.lower(), each) for each in addresses
    )
    hosts = {_host(name) for name in by_name}
    wrong: dict[str, list[str]] = {
        name: []
        for name, value in has.items()
        if _host(value if name.endswith(_REVERSE) else name) not in hosts
    }
    for name, own in by_name.items():
        port_ids = [each.id for each in own]
        for record, wanted in _records(snapshot, name, own):
            value = set(has.get(record, '').split())
            # Of ports that share a name, the one that was written last has it.
            is_shared = len(set(port_ids)) > 1
            if not (
                value and value <= wanted if is_shared else value == wanted
            ):
                wrong[record] = port_ids
    if wrong:
        action = actions.Rewrite(
            actions.Stage.ROUTING,
            writes.whole(drafter.DNS_RECORDS, network.id),
            Part(ovn.DNS),
        )
        found = network.fault(
            fault.DIFFERENT if rows else fault.MISSING,
            ovn.DNS,
            'gets wrong or no DNS answers from OVN for '
            f'{text.listed(sorted(wrong), 5)}',
            action,
        )
        yield found._replace(
            writers=sorted(set().union([network.id], *wrong.values()))
        )


def _host(name: str) -> str:
    return name.lower().partition('.')[0]


def _records(
    snapshot: Snapshot, name: str, own: list[sql.Row]
) -> Iterator[tuple[str, set[str]]]:
    """Yield each record that the ports with this name must have."""
    ips = {each.ip_address for each in own}
    domain = snapshot.conf.dns_domain.lower()
    full = (name if name.endswith('.') else f'{name}.{domain}').rstrip('.')
    yield full, ips
    if not name.endswith('.'):
        yield name, ips
    if ovn_rows.has(ovn_rows.REVERSE_DNS):
        for ip in ips:
            yield ipaddress.ip_address(ip).reverse_pointer, {full}
