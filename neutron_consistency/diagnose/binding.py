"""This module reads where a port is plugged in."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.ports import Port

# A port whose owner or name starts like this is healthy without a host.
_NEVER_BOUND = (terms.OF_NEUTRON, 'Octavia', 'ovn-lb-')


class Binding(NamedTuple):
    # This is the port's own id. For a subport, it is the trunk's parent.
    port_id: str
    has_host: bool = False
    vnic_type: str = 'normal'
    # If the port is not bound, these other ports may use its address.
    address_users: Sequence[str] = ()
    # Only an operator sees the rest.
    host: str = ''
    vif_type: str = terms.UNBOUND
    # These two come from the binding level that is next to the host.
    driver: str | None = None
    segment: segments.Segment | None = None

    @property
    def is_bare_metal(self) -> bool:
        return self.vnic_type == 'baremetal'

    @property
    def is_bound(self) -> bool:
        return self.has_host and self.vif_type not in terms.NOT_PLUGGED


def read(db: sql.Connection, port_id: str) -> Binding:
    """Return the active binding of the port, or of its trunk's parent."""
    id = port_id
    if subport := rows.get(db, t.subports, port_id=id):
        trunk = rows.get(db, t.trunks, id=subport.trunk_id)
        id = trunk.port_id if trunk else id
    row = rows.get(db, t.bindings, port_id=id, status=terms.ACTIVE)
    if not (row and row.host):
        return Binding(id)
    found = Binding(id, True, row.vnic_type, (), row.host, row.vif_type)
    here = rows.matching(t.levels, port_id=id, host=row.host)
    query = sql.select(t.levels).where(here).order_by(t.levels.c.level.desc())
    if last := db.execute(query).first():
        segment = segments.get(db, last.segment_id) if id == port_id else None
        found = found._replace(driver=last.driver, segment=segment)
    return found


def is_never_bound(port: Port) -> bool:
    labels = port.device_owner, port.name or ''
    return any(label.startswith(_NEVER_BOUND) for label in labels)
