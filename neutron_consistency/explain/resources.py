"""The resources that an explanation names.

A field without a default is a column, and None if the table lacks it.
"""

from __future__ import annotations

from dataclasses import dataclass
import datetime
import ipaddress
from typing import AbstractSet, Sequence

from neutron_consistency.actions import port_gate
from neutron_consistency.common import terms


@dataclass
class Resource:
    kind: str
    id: str
    name: str | None
    project_id: str | None
    created_at: datetime.datetime | None


@dataclass
class Subnet(Resource):
    network_id: str
    cidr: str
    segment_id: str | None
    ipv6_ra_mode: str | None
    ipv6_address_mode: str | None

    @property
    def is_stateless(self) -> bool:
        modes = {self.ipv6_ra_mode, self.ipv6_address_mode}
        return bool(modes & terms.STATELESS_MODES)

    def contains(self, address: str) -> bool:
        network = ipaddress.ip_network(self.cidr, False)
        return ipaddress.ip_address(address) in network


@dataclass
class Forwarding(Resource):
    internal_neutron_port_id: str
    internal_ip_address: str | None
    socket: str  # ADDRESS:PORT, in releases that lack the field above

    @property
    def target(self) -> str:
        return self.internal_ip_address or self.socket.rpartition(':')[0]


@dataclass
class FloatingIp(Resource):
    floating_ip_address: str
    floating_network_id: str
    floating_port_id: str
    fixed_port_id: str | None
    fixed_ip_address: str | None
    router_id: str | None
    forwardings: Sequence[Forwarding] = ()


@dataclass
class NdpProxy(Resource):
    port_id: str
    ip_address: str


@dataclass
class Trunk(Resource):
    port_id: str
    admin_state_up: bool


@dataclass
class Port(Resource):
    network_id: str
    device_owner: str
    device_id: str
    status: str
    signs: AbstractSet[port_gate.Sign] = frozenset()
    addresses: Sequence[tuple[Subnet, str]] = ()
    # By the router's own rows, which `port list --router` does not read.
    router_id: str | None = None
    role: str | None = None
    is_first_gateway: bool = False
    # The floating IP whose port this is, and those that lead to it.
    floating_ip: FloatingIp | None = None
    floating_ips: Sequence[FloatingIp] = ()
    # Neutron deletes these port forwardings and NDP proxies with it.
    dependents: Sequence[Resource] = ()
    local_ips: Sequence[Resource] = ()
    # It is the parent or a subport.
    trunk: Trunk | None = None
    # The names of the ports that have its address as an allowed pair.
    sharers: Sequence[str] = ()

    @property
    def subnets(self) -> list[Subnet]:
        return [subnet for subnet, _ in self.addresses]


@dataclass
class Rule(Resource):
    security_group_id: str


@dataclass
class Agent(Resource):
    agent_type: str
    heartbeat_timestamp: datetime.datetime


@dataclass
class Router(Resource):
    gw_port_id: str | None
    distributed: bool = False
    ha: bool = False
    ports: Sequence[Port] = ()
    routes: Sequence[tuple[str, str]] = ()  # destination and next hop
    floating_ips: Sequence[FloatingIp] = ()
    proxies: Sequence[NdpProxy] = ()

    def ports_as(self, role: str) -> list[Port]:
        return [port for port in self.ports if port.role == role]
