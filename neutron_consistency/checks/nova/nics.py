"""This module tells a server's NICs from the ports that its build left over.

Two ports on one network prove nothing: two NICs share network and request id.
Nor does a host mismatch: Ironic always has one, and so has the end of an
evacuation.
"""

from __future__ import annotations

import collections
import datetime
from typing import Callable, Iterable, Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import evidence
from neutron_consistency.clients import nova
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_other = t.ports.alias('other')
HAS_SIBLING = sql.exists(
    _other,
    _other.c.id != t.ports.c.id,
    _other.c.device_id == t.ports.c.device_id,
    _other.c.network_id == t.ports.c.network_id,
    _other.c.device_owner.like(f'{terms.OF_NOVA}%'),
)


class Nic(NamedTuple):
    port: ports.Port
    host: str
    history: evidence.History


def read(scan: base.Scan, found: Iterable[ports.Port]) -> Iterator[Nic]:
    for batch in paging.batches(found):
        hosts = scan.db.ask(ports.hosts, [port.id for port in batch])
        for port, history in zip(batch, evidence.histories(scan, batch)):
            yield Nic(port, hosts.get(port.id, ''), history)


def siblings_of(scan: base.Scan, port: ports.Port) -> list[Nic]:
    """Return the server's other claimed ports on the same network."""
    found = scan.db.ask(
        ports.find,
        t.ports.c.device_id == port.device_id,
        t.ports.c.network_id == port.network_id,
        t.ports.c.id != port.id,
        server_ports.MAY_BE_CLAIMED,
    )
    return list(read(scan, found))


def _unusual_servers(scan: base.Scan) -> list[str]:
    """Return the servers whose several ports on a network may hide a leftover.

    Usually the ports have one host. And each that Nova made, it claimed at
    once, on that host.
    """
    port, binding = t.ports.c, t.bindings.c
    active = sa.and_(
        binding.port_id == port.id, binding.status == terms.ACTIVE
    )
    query = (
        sql.select(port.id, port.device_id, binding.host)
        .select_from(t.ports.outerjoin(t.bindings, active))
        .where(server_ports.MAY_BE_CLAIMED, HAS_SIBLING)
    )
    # The unusual one of a pair may be outside such a scan's pages.
    sees_few = scan.scope.port_id or scan.is_narrow
    found = set()
    hosts: dict[str, str | None] = {}
    for page in scan.port_pages():
        for batch in paging.batches(scan.db.fetch(query.where(page))):
            first = evidence.hosts_at_birth(scan, [row.id for row in batch])
            for id, server_id, host in batch:
                is_apart = hosts.setdefault(server_id, host) != host
                if sees_few or is_apart or first.get(id, host) != host:
                    found.add(server_id)
    return sorted(found)


def suspects(scan: base.Scan) -> Iterator[tuple[Nic, list[Nic]]]:
    """Yield each claimed port that may be left over, with its siblings."""
    server_ids = scan.once('unusual servers', lambda: _unusual_servers(scan))
    for ids in paging.batches(server_ids):
        found = scan.db.ask(
            ports.find,
            t.ports.c.device_id.in_(ids),
            server_ports.MAY_BE_CLAIMED,
        )
        groups = collections.defaultdict(list)
        for nic in read(scan, found):
            groups[nic.port.device_id, nic.port.network_id].append(nic)
        for group in groups.values():
            for nic in group:
                if scan.scope.port_id in (None, nic.port.id):
                    yield nic, [other for other in group if other is not nic]


def settled_server(scan: base.Scan, port: ports.Port) -> nova.Server | None:
    """Return the port's server, unless it is busy or another project's."""
    if not server_ports.names_a_server(port.device_owner, port.device_id):
        return None
    server = scan.authority('nova').server(port.device_id)
    if server and server.is_settled and server.project_id == port.project_id:
        return server
    return None


def replaces(
    later: Nic, earlier: Nic, moment: datetime.datetime | None
) -> bool:
    """Return whether `later` replaces `earlier`, and is after the moment."""
    return bool(
        earlier.history.nova_born
        and later.history.nova_born
        and earlier.history.request_id
        and earlier.history.request_id == later.history.request_id
        and moment
        and later.history.born_at
        and moment < later.history.born_at
    )


def since_bound_by_nova(
    check: base.PortCheck,
    scan: base.Scan,
    why: Callable[[Nic, Nic], str | None],
) -> Iterator[Finding]:
    """Yield the leftovers that Nova has since bound to their server's host.

    Its heal task does that to any port that names the server, and so does a
    migration. Then only our record tells such a port from a NIC.

    :param why: This says, of a port and its sibling, why the port is left.
    """
    for nic, siblings in suspects(scan):
        port = nic.port
        reasons = (why(nic, sibling) for sibling in siblings)
        reason = next(filter(None, reasons), None)
        server = settled_server(scan, port) if reason else None
        if server and nic.host == server.host:
            yield check.port_finding(
                scan,
                port,
                f'Port {port.id} of server {server.id} {reason} Nova has '
                "since bound it to the server's host.",
                actions.DeletePort(port),
                repair_class=constants.APPROVAL,
            ).warning(
                'the server may have it as a NIC by now, and the repair would '
                'unplug that'
            )


def report(
    check: base.PortCheck,
    scan: base.Scan,
    nic: Nic,
    moment: datetime.datetime | None,
    successors: list[Nic],
    server: nova.Server,
    detail: Callable[[str], str],
    *offers: actions.PortAction,
) -> Finding:
    """Return the finding of a port that a failed build left over.

    :param moment: The repair is safe only if a successor is newer than this.
    :param detail: This makes the detail from the id of the port's successor.
    """
    proven = [each for each in successors if replaces(each, nic, moment)]
    successor = (proven or successors)[0].port
    if proven:
        order = 'Nova created both for the same request, this one first.'
    elif nic.history.nova_born:
        order = 'Nova created the port; no record shows that it was replaced.'
    else:
        order = evidence.NO_RECORD
    plugged = _may_be_plugged(server, nic.port, successor)
    is_safe = proven and not plugged
    return check.port_finding(
        scan,
        nic.port,
        f'{detail(successor.id)} {order}',
        *offers,
        repair_class=constants.SAFE if is_safe else constants.APPROVAL,
        vouched=bool(proven),
        touches=[successor.id],
    ).warning(plugged)


def _may_be_plugged(
    server: nova.Server, port: ports.Port, successor: ports.Port
) -> str | None:
    """Return why the server may use this port, and not its successor.

    Nova shows a MAC only with an address, from a cache that it can lose.
    """
    if port.mac_address.lower() in server.macs:
        return (
            "the server has this port's MAC among its addresses, so the "
            'repair unplugs a NIC'
        )
    if not port.addresses or successor.mac_address.lower() not in server.macs:
        return (
            "the server's addresses do not show which NICs it has, so the "
            'repair may unplug one'
        )
    return None
