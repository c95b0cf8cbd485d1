"""This module compares where a port is bound with where Nova has its server.

A mismatch alone proves nothing: every migration has one for a while. So a
list of servers only yields suspects, and each is then confirmed by itself.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import nics
from neutron_consistency.checks.ports import hosts
from neutron_consistency.clients import nova as nova_client
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own.finding import Finding

# Nova chooses the values of these keys of a profile for one host.
_OF_ONE_HOST = frozenset(['allocation', 'arq_uuid', 'pci_slot'])

_b = t.bindings.c
_IS_UNFINISHED = sa.or_(
    _b.vif_type.in_(terms.NOT_PLUGGED),
    _b.profile.like(f'%{terms.MIGRATING_TO}%'),
)
_BOUND = sql.select(
    t.ports.c.id,
    t.ports.c.device_id,
    _b.host,
    sql.case((_IS_UNFINISHED, 1)).label('is_unfinished'),
).where(
    _b.port_id == t.ports.c.id,
    _b.status == terms.ACTIVE,
    _b.vnic_type.notin_(terms.BARE_METAL_VNICS),
    server_ports.MAY_BE_CLAIMED,
)


class Placed(NamedTuple):
    """A port's bindings were read while its server stayed like this."""

    port: ports.Port
    bindings: list[sql.Row]
    server: nova_client.Server

    @property
    def active(self) -> sql.Row | None:
        return next(
            (b for b in self.bindings if b.status == terms.ACTIVE), None
        )

    def binding_on(self, host: str) -> sql.Row | None:
        """An offloaded server's port is on the host with the empty name."""
        return next(
            (b for b in self.bindings if b.host.lower() == host.lower()), None
        )


def suspects(scan: base.Scan) -> list[Placed]:
    """Return the ports that may not be bound as their servers need."""
    return scan.once('misplaced ports', lambda: list(_suspects(scan)))


def _suspects(scan: base.Scan) -> Iterator[Placed]:
    for page in scan.port_pages():
        rows = scan.db.fetch(_BOUND.where(page))
        places = _places(scan, {row.device_id for row in rows})
        ids = (
            id
            for id, server_id, host, is_unfinished in rows
            if server_id in places
            and (places[server_id] != host.lower() or (host and is_unfinished))
        )
        for batch in paging.batches(ids):
            for port in scan.db.ask(ports.by_id, batch).values():
                if placed := confirm(scan, port):
                    yield placed


def _places(scan: base.Scan, server_ids: set[str]) -> dict[str, str]:
    """Return the host of each of these servers that rests, or of all such."""
    if not server_ids:
        return {}
    scan.prove('nova')
    nova = scan.authority('nova')

    def places(servers: Iterator[nova_client.Server]) -> dict[str, str]:
        return {s.id: (s.host or '').lower() for s in servers if _rests(s)}

    def of_all() -> dict[str, str]:
        found = places(nova.servers())
        nova.require_cells()  # The list skips a cell that is down.
        return found

    if evidence.is_worth_a_list(scan, len(server_ids)):
        return scan.once('places of servers', of_all)
    shown = map(nova.server, filter(text.is_uuid, sorted(server_ids)))
    return places(filter(None, shown))


def _rests(server: nova_client.Server) -> bool:
    is_idle = server.is_settled or server.is_offloaded or server.is_in_error
    return is_idle and not server.is_bare_metal


def confirm(scan: base.Scan, suspect: ports.Port) -> Placed | None:
    """Return None unless the server rests, and the port is its NIC."""
    if not server_ports.names_a_server(
        suspect.device_owner, suspect.device_id
    ):
        return None
    scan.prove('nova')
    nova = scan.authority('nova')
    server = nova.server(suspect.device_id)
    if not (server and _rests(server)):
        return None
    # A move may have ended since the port was read.
    with scan.db.read() as db:
        port, bindings = (
            ports.get(db, suspect.id),
            ports.bindings(db, suspect.id),
        )
    if not (
        port
        and bindings
        and not any(b.vnic_type in terms.BARE_METAL_VNICS for b in bindings)
        and _is_its_nic(scan, port, server)
    ):
        return None
    bindings.sort(key=lambda binding: binding.host)
    placed, ended = Placed(port, bindings, server), nova.migrations(server.id)
    if not all(ended) or (not ended and _is_left_by_a_build(scan, placed)):
        return None
    # A move may have begun, or the cell gone down, meanwhile.
    return placed if nova.server(server.id) == server else None


def _is_its_nic(
    scan: base.Scan, port: ports.Port, server: nova_client.Server
) -> bool:
    """A member can write any server's id into any of their ports."""
    if (port.device_id, port.project_id) != (server.id, server.project_id):
        return False
    if evidence.has_tables(scan):
        named = scan.db.ask(port_history.servers, [port.id])
        if named.get(port.id, set()) - {server.id}:
            return False
    if port.addresses:
        return port.mac_address.lower() in server.macs
    # Nova shows a MAC only beside an address.
    (history,) = evidence.histories(scan, [port])
    return history.nova_born or history.supplied


def _is_left_by_a_build(scan: base.Scan, placed: Placed) -> bool:
    """To bind such a port would hide it from port-rescheduled."""
    host, server = ports.active_host(placed.bindings), placed.server
    return (
        host not in ('', server.host)
        and any(
            sibling.host == server.host
            for sibling in nics.siblings_of(scan, placed.port)
        )
        and host in scan.authority('nova').build_hosts(server.id)
    )


def obstacle(scan: base.Scan, placed: Placed, binding: sql.Row) -> str | None:
    """Return the steps for an operator, if we must not bind the port."""
    server = placed.server
    if server.is_in_error:
        return (
            'The server is in ERROR, so it may run on another host than Nova '
            'says. Make sure where it runs, reset its state, and check again.'
        )
    if _OF_ONE_HOST & ports.profile(binding.profile).keys():
        if server.is_offloaded:
            steps = 'Unshelve the server, and Nova binds the port anew.'
        elif placed.active:
            steps = (
                'Shelve, offload and unshelve the server, and Nova binds the '
                'port anew.'
            )
        else:
            steps = (
                "Delete the binding through Neutron's API. Then create one "
                f'on {server.host}, with the profile that the port had there.'
            )
        return (
            'Its profile has a PCI address or an allocation, which only Nova '
            f'can choose for a host. {steps}'
        )
    if server.host and (why := hosts.trouble(scan, placed.port, server.host)):
        return f'It cannot be bound there now: {why}. Mend that first.'
    return None


def tied(found: Finding, placed: Placed) -> Finding:
    """Return the finding, whose approval ends if the server moves."""
    place = finding.derive_id(placed.server.host)
    return found._replace(revision=f'{found.revision}+{place}')
