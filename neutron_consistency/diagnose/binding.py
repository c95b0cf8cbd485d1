"""Where a port is plugged in."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.diagnose import packet as packets

FAILED = 'binding_failed'
_MOST_SHARERS = 3


class Binding(NamedTuple):
    # The port's own id; for a subport, that of its trunk's parent.
    port_id: str
    host: str = ''
    vif_type: str = 'unbound'
    vnic_type: str = 'normal'
    # Of the level next to the host.
    driver: str | None = None
    segment: sql.Row | None = None
    # If it has no host: some ports that may use its address, as for VRRP.
    sharers: Sequence[str] = ()


def read(db: sql.Connection, port: sql.Row, address: str | None) -> Binding:
    id = port.id
    if subport := rows.get(db, t.subports, port_id=id):
        trunk = rows.get(db, t.trunks, id=subport.trunk_id)
        id = trunk.port_id if trunk else id
    row = rows.get(db, t.bindings, port_id=id, status=terms.ACTIVE)
    # OVN's driver may note the host that has claimed a virtual address.
    if not (row and row.host) or row.vif_type == 'unbound':
        users = sharers(db, port.network_id, address) if address else []
        others = [each for each in users if each != id]
        if not (row and row.host) or (others and not _is_servers(port)):
            return Binding(id, sharers=others)
    found = Binding(id, row.host, row.vif_type, row.vnic_type)
    levels = whole_rows.having(db, t.levels.c.port_id, [id])
    here = (level for level in levels if level.host == row.host)
    if last := max(here, key=lambda level: level.level, default=None):
        segment = rows.get(db, t.segments, id=last.segment_id)
        is_own = id == port.id
        found = found._replace(
            driver=last.driver, segment=segment if is_own else None
        )
    return found


def _is_servers(port: sql.Row) -> bool:
    return port.device_owner.startswith('compute:')


def sharers(db: sql.Connection, network_id: str, address: str) -> list[str]:
    """Some ports whose allowed address pairs let them use the address."""
    pair = t.address_pairs.c
    here = pair.port_id == t.ports.c.id, t.ports.c.network_id == network_id
    ranges = sql.select(pair.ip_address).distinct()
    ranges = ranges.where(*here, pair.ip_address.contains('/'))
    fitting = [
        p for (p,) in db.execute(ranges) if packets.contains(p, address)
    ]
    ids = sql.select(pair.port_id).distinct().order_by(pair.port_id)
    ids = ids.where(*here, pair.ip_address.in_([address, *fitting]))
    return [row.port_id for row in db.execute(ids.limit(_MOST_SHARERS))]
