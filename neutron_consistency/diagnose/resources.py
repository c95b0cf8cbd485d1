"""This module reads the resources of a path, for whoever asks.

It is the only way from a path and its steps to Neutron's tables. A tenant's
diagnosis uses a subclass, which returns only what the tenant's token can see.
So a new method must filter its rows with `sees()` or `is_own()`.
"""

from __future__ import annotations

from typing import Any, Callable, Iterable, Iterator, TypeVar

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import security_groups
from neutron_consistency.db.neutron import subnets
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose.steps import Ref
from neutron_consistency.explain import findings

T = TypeVar('T')

_MOST_ADDRESS_USERS = 3
_UNFILTERED_VIFS = ('hw_veb', 'hostdev_physical', 'macvtap')
_address, _member = t.addresses.c, t.group_ports.c
_pair, _port = t.address_pairs.c, t.ports.c


class Resources:
    """This class reads for an operator, who sees everything."""

    is_complete = True

    def __init__(self, read: findings.Read, conf: cfg.ConfigOpts) -> None:
        self._read = read
        self.has_ovn = deployment.has_ovn(conf)
        self.has_ovn_routers = deployment.has_ovn_routers(conf)
        self.has_security_groups = conf.SECURITYGROUP.enable_security_group

    def sees(self, kind: str, id: str) -> bool:
        return True

    def owns(self, kind: str, id: str) -> bool:
        return True

    def is_own(self, table: sql.Table) -> sql.Condition:
        """Return the condition for the rows that a search may find."""
        return sa.true()

    def port(self, id: str) -> ports.Port | None:
        return self._get(kinds.PORT, ports.get, id)

    def network(self, id: str) -> networks.Network | None:
        return self._get(kinds.NETWORK, networks.get, id)

    def subnet(self, id: str) -> subnets.Subnet | None:
        return self._get(kinds.SUBNET, subnets.get, id)

    def router(self, id: str) -> routers.Router | None:
        return self._get(kinds.ROUTER, routers.get, id)

    def floating_ip(self, id: str) -> floating_ips.FloatingIp | None:
        return self._get(kinds.FLOATING_IP, floating_ips.get, id)

    def binding(
        self, port: ports.Port, address: str | None
    ) -> binding.Binding:
        found = self._ask(binding.read, port.id)
        # OVN's driver may note the host that has claimed a virtual address.
        may_be_virtual = not found.has_host or (
            found.vif_type == terms.UNBOUND
            and not port.device_owner.startswith(terms.OF_NOVA)
        )
        if address and may_be_virtual:
            users = self.address_users(port.network_id, address)
            if others := [id for id in users if id != found.port_id]:
                return binding.Binding(found.port_id, address_users=others)
        return found

    def floating_ips_of(self, **columns: str) -> list[floating_ips.FloatingIp]:
        """Return the floating IPs that have these values in their row."""
        return self._floating_ips(rows.matching(t.floating_ips, **columns))

    def floating_ips_at(
        self, address: str, subnet_id: str | None = None
    ) -> list[floating_ips.FloatingIp]:
        # Its own column has no index, so it is found by its port.
        ids = sql.select(_address.port_id).where(
            _address.ip_address == address,
            # Thousands of subnets may have one private address.
            _address.subnet_id == subnet_id if subnet_id else sa.true(),
        )
        ip = t.floating_ips.c
        is_its = ip.floating_port_id.in_(ids) & (
            ip.floating_ip_address == address
        )
        return self._floating_ips(is_its & self.is_own(t.floating_ips))

    def ports_at(
        self, address: str, most: int, like: ports.Port | None = None
    ) -> list[ports.Port]:
        """Return some ports that have the address, on whichever network.

        :param like: With this port, return only those of its project.
        """
        ids = sql.select(_port.id).where(
            _address.ip_address == address,
            _address.port_id == _port.id,
            _port.device_owner != terms.FLOATING_IP,
            _port.project_id == like.project_id if like else sa.true(),
            self.is_own(t.ports),
        )
        found = self._column(ids.order_by(_port.id).limit(most))
        return list(filter(None, map(self.port, found)))

    def forwarding_to(self, port_id: str) -> list[floating_ips.FloatingIp]:
        """Return the floating IPs that have a port forwarding to the port."""
        row = t.port_forwardings.c
        is_its = row.internal_neutron_port_id == port_id
        ids = sql.select(row.floatingip_id).where(is_its)
        return self._floating_ips(t.floating_ips.c.id.in_(ids))

    def routers_on(
        self, subnet: subnets.Subnet, next_hop: str | None
    ) -> Iterator[routers.Router]:
        """Yield the subnet's routers. The one at the next hop comes first."""
        holder = next_hop and self.holder(subnet.id, next_hop)
        labelled = sa.and_(
            _port.network_id == subnet.network_id,
            _port.device_owner.in_(terms.INTERFACE_OWNERS),
            ports.has(_address.port_id, _address.subnet_id == subnet.id),
            self.is_own(t.ports),
        )
        for which in [_port.id == holder, labelled] if holder else [labelled]:
            for id in self._ask(routers.ids_around, which):
                router = self.router(id)
                if router and router.interfaces_on(subnet.id):
                    yield router

    def only_router_of(self, project_id: str | None) -> routers.Router | None:
        """Return the project's router, unless it has several."""
        query = sql.select(t.routers.c.id).limit(2)
        is_its = t.routers.c.project_id == project_id
        ids = self._column(query.where(is_its, self.is_own(t.routers)))
        return self.router(ids[0]) if len(ids) == 1 else None

    def host_routes(self, subnet: subnets.Subnet) -> list[routers.Route]:
        found = self._rows(t.host_routes, subnet_id=subnet.id)
        return sorted(routers.Route(r.destination, r.nexthop) for r in found)

    def is_in_a_pool(self, subnet: subnets.Subnet, address: str) -> bool:
        pools = self._ask(allocation_pools.of_subnets, [subnet.id])[subnet.id]
        return allocation_pools.count_inside(pools, [ips.number(address)]) > 0

    def holder(self, subnet_id: str, address: str) -> str | None:
        """Return the id of the port that has the address."""
        found = self._rows(
            t.addresses, subnet_id=subnet_id, ip_address=address
        )
        id = found[0].port_id if found else None
        return id if id and self.sees(kinds.PORT, id) else None

    def address_users(self, network_id: str, address: str) -> list[str]:
        """Return some ports whose allowed address pairs have the address."""
        here = sa.and_(
            _pair.port_id == _port.id,
            _port.network_id == network_id,
            self.is_own(t.ports),
        )
        ranges = sql.select(_pair.ip_address).distinct()
        ranges = ranges.where(here, _pair.ip_address.contains('/'))
        fitting = [p for p in self._column(ranges) if ips.contains(p, address)]
        ids = sql.select(_pair.port_id).distinct().order_by(_pair.port_id)
        ids = ids.where(here, _pair.ip_address.in_([address, *fitting]))
        found = self._column(ids.limit(_MOST_ADDRESS_USERS))
        return [id for id in found if self.sees(kinds.PORT, id)]

    def may_answer(self, subnet: subnets.Subnet, address: str) -> bool:
        """Return whether a port or a physical device may have the address."""
        segments = self._rows(t.segments, network_id=subnet.network_id)
        return bool(
            any(segment.physical_network for segment in segments)
            or self.holder(subnet.id, address)
            or self.address_users(subnet.network_id, address)
        )

    def has_port_security(self, port: ports.Port) -> bool:
        found = self._rows(t.port_security, port_id=port.id)
        return all(row.port_security_enabled for row in found)

    def bypasses_groups(self, port: ports.Port) -> bool | None:
        """Return whether the port's NIC is unfiltered, or None if unknown."""
        found = self._ask(ports.bindings, port.id)
        return any(row.vif_type in _UNFILTERED_VIFS for row in found)

    def security_groups(
        self, port: ports.Port
    ) -> dict[str, security_groups.SecurityGroup | None]:
        """Return the port's groups by id. One that is hidden is None."""
        members = self._rows(t.group_ports, port_id=port.id)
        ids = sorted(row.security_group_id for row in members)
        seen = [id for id in ids if self.sees(kinds.SECURITY_GROUP, id)]
        found = self._ask(security_groups.by_id, seen)
        return {id: found.get(id) for id in ids}

    def is_shared(self, group_id: str) -> bool:
        """Return whether an RBAC policy shares the security group."""
        shares = x.group_shares
        is_its = shares.c.object_id == group_id
        exists = sql.exists(shares, is_its, self.is_own(shares))
        return self._ask(rows.holds, exists)

    def count_ports(self, group_id: str, most: int) -> int:
        """Count the ports in the security group, but stop at `most`."""
        ids = sql.select(_member.port_id).where(self._members(group_id))
        return len(self._column(ids.limit(most)))

    def group_has(self, group: Ref, address: str) -> bool:
        """Return whether a rule's remote group has the address."""
        if group.kind == kinds.ADDRESS_GROUP:
            found = self._rows(x.group_addresses, address_group_id=group.id)
            prefixes = (row.address for row in found)
            return self.sees(*group) and _any_contains(prefixes, address)
        is_member = self._members(group.id)
        holders = t.group_ports.join(
            t.addresses,
            (_address.port_id == _member.port_id)
            & (_address.ip_address == address),
        )
        if self._ask(rows.holds, sql.exists(holders, is_member)):
            return True
        # Only agents count the allowed address pairs of the members.
        pairs = sql.select(_pair.ip_address).distinct()
        pairs = pairs.where(_pair.port_id == _member.port_id, is_member)
        return not self.has_ovn and _any_contains(self._column(pairs), address)

    def has_hidden_addresses(self, group: Ref) -> bool:
        """Return whether `group_has()` may miss addresses of the group."""
        return False

    def _members(self, group_id: str) -> sql.Condition:
        is_member = _member.security_group_id == group_id
        if self.is_complete:
            return is_member
        is_own = _port.id == _member.port_id, self.is_own(t.ports)
        return is_member & sql.exists(t.ports, *is_own)

    def _floating_ips(
        self, which: sql.Condition
    ) -> list[floating_ips.FloatingIp]:
        found = self._ask(floating_ips.find, which)
        return sorted(
            ip for ip in found if self.sees(kinds.FLOATING_IP, ip.id)
        )

    def _get(
        self, kind: str, get: Callable[[sql.Connection, str], T], id: str
    ) -> T | None:
        return self._ask(get, id) if self.sees(kind, id) else None

    def _rows(self, table: sql.Table, **columns: str) -> list[sql.Row]:
        query = sql.select(table).where(rows.matching(table, **columns))
        return self._ask(lambda db: db.execute(query).fetchall())

    def _column(self, query: sql.Query) -> list[str]:
        return self._ask(lambda db: [row[0] for row in db.execute(query)])

    def _ask(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run one read. No transaction stays open while `sees()` runs."""
        with self._read() as db:
            return function(db, *arguments)


def _any_contains(prefixes: Iterable[str], address: str) -> bool:
    return any(ips.contains(prefix, address) for prefix in prefixes)
