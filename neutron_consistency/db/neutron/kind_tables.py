"""This module says which table holds each kind of resource."""

from __future__ import annotations

from typing import Mapping

from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t

TABLE: Mapping[str, sql.Table] = {
    kinds.ADDRESS_GROUP: x.address_groups,
    kinds.ADDRESS_SCOPE: x.address_scopes,
    kinds.AGENT: t.agents,
    kinds.FLOATING_IP: t.floating_ips,
    kinds.LOCAL_IP: x.local_ips,
    kinds.METER: x.meters,
    kinds.NDP_PROXY: x.ndp_proxies,
    kinds.NETWORK: t.networks,
    kinds.PORT: t.ports,
    kinds.PORT_FORWARDING: t.port_forwardings,
    kinds.QOS_POLICY: x.qos_policies,
    kinds.ROUTER: t.routers,
    kinds.SECURITY_GROUP: t.security_groups,
    kinds.SECURITY_GROUP_RULE: t.group_rules,
    kinds.SEGMENT: t.segments,
    kinds.SUBNET: t.subnets,
    kinds.SUBNET_POOL: x.subnet_pools,
    kinds.TRUNK: t.trunks,
}
KIND: Mapping[sql.Table, str] = {table: kind for kind, table in TABLE.items()}

_FOREIGN_KEYS = {
    'floatingip_id': kinds.FLOATING_IP,
    'network_id': kinds.NETWORK,
    'neutron_subnet_id': kinds.SUBNET,
    'port_id': kinds.PORT,
    'router_id': kinds.ROUTER,
    'subnet_id': kinds.SUBNET,
}


def kind_of_ids(column: sql.Column) -> str | None:
    """Return the kind of resource whose ids the column holds, if any."""
    if column.name == 'id':
        return KIND.get(column.table)
    return _FOREIGN_KEYS.get(column.name)
