"""No allowed address pair of a neighbour names the address of a server.

Under OVN, Neutron takes such a port for a virtual IP's, and no host claims it.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import evidence
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_MOST_SHOWN = 3
_PAIRS_PER_PAGE = 10000

_own, _pair = t.addresses.c, t.address_pairs.c
_neighbour = t.addresses.alias('neighbour').c
_NAMED = (
    sql.select(_own.port_id, _own.ip_address, _pair.port_id.label('by'))
    .where(
        _own.ip_address == _pair.ip_address,
        _own.port_id != _pair.port_id,
        _neighbour.port_id == _pair.port_id,
        _neighbour.subnet_id == _own.subnet_id,
        t.ports.c.id == _own.port_id,
        server_ports.MAY_BE_CLAIMED,
    )
    .distinct()
)


def _named_by_pairs(scan: base.Scan) -> dict[str, list[sql.Row]]:
    if scan.scope.port_id or scan.scope.network_id or scan.is_narrow:
        pages = scan.port_pages()
    else:
        pages = scan.pages(_pair.port_id, _PAIRS_PER_PAGE)
    found = (
        row for page in pages for row in scan.db.fetch(_NAMED.where(page))
    )
    return paging.grouped((row.port_id, row) for row in found)


def _is_a_servers(scan: base.Scan, port: ports.Port) -> bool:
    """A member can give a server's labels to a virtual IP, but not a host."""
    if scan.db.ask(ports.hosts, [port.id]):
        return True
    # New releases clear the host of a port that has turned virtual.
    (history,) = evidence.histories(scan, [port])
    return history.nova_born or history.supplied


class TurnsVirtual(base.PortCheck):
    name = 'port-turns-virtual'
    asks = ('ovn',)

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        named = _named_by_pairs(scan)
        for port in scan.db.ask(ports.by_id, named).values():
            if not _is_a_servers(scan, port):
                continue
            rows = scan.cloud.ovn.north.named(ovn.PORT, 'type', [port.id])
            is_virtual = any(row.one('type') == 'virtual' for row in rows)
            if is_virtual or ovn_rows.makes_servers_ports_virtual():
                yield self._report(scan, port, named[port.id], is_virtual)

    def _report(
        self,
        scan: base.Scan,
        port: ports.Port,
        pairs: list[sql.Row],
        is_virtual: bool,
    ) -> Finding:
        listed = sorted(f'{p.ip_address} of port {p.by}' for p in pairs)
        state = 'has turned' if is_virtual else 'will at its next update turn'
        return self.port_finding(
            scan,
            port,
            f'Port {port.id} of server {port.device_id} {state} virtual in '
            'OVN, and no host plugs in such a port. An allowed address pair '
            f'names its address: {text.listed(listed, _MOST_SHOWN)}. Remove '
            'that pair, or give the shared address a port of its own.',
            touches=(pair.by for pair in pairs),
            # Diagnose tells a broken port from one that is about to break.
            row=ovn.PORT if is_virtual else None,
        )
