"""These conditions say in SQL which ports block a delete, to count them."""

from __future__ import annotations

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import resources as r
from neutron_consistency.explain.steps import Steps

# A port belongs to a resource of each kind by this column.
KEYS = {
    'network': t.ports.c.network_id,
    'subnet': t.addresses.c.subnet_id,
    'security-group': t.group_ports.c.security_group_id,
}

_owner = t.ports.c.device_owner


def condition(steps: Steps, resource: r.Resource) -> sql.Condition:
    if resource.kind == 'security-group':
        return sa.true()
    stays = ~_owner.in_(sorted(steps.rules.auto_deleted_owners))
    if resource.kind == 'network':
        floating = t.floating_ips.c
        return stays & ~ports.has(
            floating.floating_port_id,
            floating.router_id.is_(None),
            floating.fixed_port_id.is_(None),
        )
    (subnet,) = steps.inventory.subnets(t.subnets.c.id, resource.id)
    if not subnet.is_stateless:
        return stays
    is_interface = _owner.in_(terms.INTERFACE_OWNERS)
    if subnet.segment_id and deployment.has_plugin(steps.conf, 'segments'):
        address = t.addresses.c
        elsewhere = address.subnet_id != subnet.id
        return is_interface | ~ports.has(address.port_id, elsewhere)
    return is_interface
