"""This module hides a prepared gateway port from its router for a while.

OVN takes any port with a router's id and the gateway's owner for a gateway.
So meanwhile, the port's row has another id as its device.
"""

from __future__ import annotations

from typing import Any
import uuid

from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t


def device(router_id: str) -> str:
    """If the worker is killed, port-missing-router finds a port with it."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, router_id))


def is_parked(port: dict[str, Any]) -> bool:
    """No member makes a port of no project. Neutron's ids are of version 4."""
    id = port['device_id']
    is_gateway = (
        port['device_owner'] == terms.GATEWAY and not port['project_id']
    )
    return is_gateway and text.is_uuid(id) and uuid.UUID(id).version == 5


def relabel(db: sql.Connection, port_id: str, old: str, new: str) -> bool:
    port = rows.matching(t.ports, id=port_id, device_id=old)
    update = t.ports.update().where(port).values(device_id=new)
    return bool(db.execute(update).rowcount)
