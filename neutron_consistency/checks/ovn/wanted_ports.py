"""This module reads ports with all that decides their rows in OVN.

It is a second reader of ports, because a whole scan reads every port.
"""

from __future__ import annotations

import collections
import json
from typing import Any, NamedTuple, Sequence

import sqlalchemy as sa

from neutron_consistency.checks.ovn import fault
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_p = t.ports


class WantedPort(NamedTuple):
    id: str
    network_id: str
    name: str | None
    project_id: str | None
    mac: str
    device_owner: str
    device_id: str
    status: str
    is_enabled: bool
    revision: int
    # This is None if the port security extension has no row for it.
    has_port_security: bool | None
    host: str | None
    vnic_type: str | None
    vif_type: str | None
    profile_text: str | None
    # This is its port_type in routerports, if OVN has its router.
    router_role: str | None
    # Each pair has a subnet's id and an address.
    addresses: Sequence[tuple[str, str]]
    # Each allowed address pair has a MAC address, and an address or a range.
    pairs: Sequence[tuple[str, str]]
    groups: Sequence[tuple[str]]
    waits_for_another_agent: bool
    # For each address of an unused port, these ports may take it over.
    parents: dict[str, set[str]]

    @property
    def is_trusted(self) -> bool:
        return self.device_owner.startswith(terms.OF_NEUTRON)

    @property
    def group_ids(self) -> list[str]:
        return [] if self.is_trusted else sorted(id for (id,) in self.groups)

    @property
    def is_filtered(self) -> bool | None:
        return False if self.is_trusted else self.has_port_security

    @property
    def is_bare_metal(self) -> bool:
        return self.vnic_type == 'baremetal'

    @property
    def is_migrating(self) -> bool:
        return terms.MIGRATING_TO in self.profile

    @property
    def resource(self) -> fault.Resource:
        subnet_id, address = min(self.addresses, default=(None, None))
        return fault.Resource(
            kinds.PORT,
            self.id,
            self.revision,
            self.project_id,
            self.network_id,
            subnet_id,
            self.id,
            address,
            part_of=self.network_id,
        )

    @property
    def profile(self) -> dict[str, Any]:
        """Unlike ports.profile(), this takes no bad text for an empty one."""
        return (self.profile_text and json.loads(self.profile_text)) or {}


def of_networks(
    db: sql.Connection, network_ids: list[str], port_ids: set[str] | None
) -> dict[str, list[WantedPort]]:
    here = _p.c.network_id.in_(network_ids)
    these = here if port_ids is None else here & _p.c.id.in_(sorted(port_ids))

    def parts(key: sql.Column, *columns: sql.Column) -> dict[str, list[Any]]:
        query = sql.select(key, *columns).where(key == _p.c.id).where(these)
        found = collections.defaultdict(list)
        for row in db.execute(query).fetchall():
            found[row[0]].append(row[1:])
        return found

    a, pair, blocks = t.addresses.c, t.address_pairs.c, t.provisioning_blocks.c
    addresses = parts(a.port_id, a.subnet_id, a.ip_address)
    pairs = parts(pair.port_id, pair.mac_address, pair.ip_address)
    groups = parts(t.group_ports.c.port_id, t.group_ports.c.security_group_id)
    blocked = sql.select(_p.c.id).where(
        sa.and_(
            these,
            blocks.standard_attr_id == _p.c.standard_attr_id,
            blocks.entity != 'L2',
        )
    )
    waiting = {row[0] for row in db.execute(blocked)}
    lent = sql.select(a.subnet_id, pair.ip_address, pair.port_id).where(
        sa.and_(here, pair.port_id == _p.c.id, a.port_id == _p.c.id)
    )
    shared = paging.grouped(((r[0], r[1]), r[2]) for r in db.execute(lent))

    ports: dict[str, list[WantedPort]] = {id: [] for id in network_ids}
    for row in db.execute(_query(these)).fetchall():
        id = row[0]
        own = addresses.get(id, ())
        parents = {
            each[1]: set(shared[each]) for each in own if each in shared
        }
        if parents and (row.device_owner or row.host or id in pairs):
            parents = {}
        fields = (
            *row,
            own,
            pairs.get(id, ()),
            groups.get(id, ()),
            id in waiting,
            parents,
        )
        ports[row[1]].append(WantedPort._make(fields))
    return ports


def _query(these: sql.Condition) -> sql.Query:
    b, link = t.bindings.c, t.router_ports.c
    in_ovn = sql.exists(
        t.routers,
        t.routers.c.id == link.router_id,
        t.routers.c.flavor_id.is_(None),
    )
    tables = (
        _p.join(t.attributes, t.attributes.c.id == _p.c.standard_attr_id)
        .outerjoin(t.port_security, t.port_security.c.port_id == _p.c.id)
        .outerjoin(
            t.bindings, sa.and_(b.port_id == _p.c.id, b.status == terms.ACTIVE)
        )
        .outerjoin(
            t.router_ports,
            sa.and_(
                link.port_id == _p.c.id,
                link.router_id == _p.c.device_id,
                in_ovn,
            ),
        )
    )
    names = (
        'id network_id name project_id mac_address device_owner device_id '
        'status admin_state_up'
    )
    return (
        sql.select(
            *(_p.c[name] for name in names.split()),
            t.attributes.c.revision_number,
            t.port_security.c.port_security_enabled,
            b.host,
            b.vnic_type,
            b.vif_type,
            b.profile,
            link.port_type,
        )
        .select_from(tables)
        .where(these)
    )
