"""An explanation names resources, and knows what is attached to some."""

from __future__ import annotations

from dataclasses import dataclass
import datetime
from typing import AbstractSet, NamedTuple, Sequence, Union

from neutron_consistency.actions import port_gate
from neutron_consistency.common import kinds
from neutron_consistency.common import shell
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.subnets import Subnet


@dataclass
class Resource:
    """This is all that an item says of any kind of resource."""

    kind: str
    id: str
    name: str | None
    project_id: str | None
    created_at: datetime.datetime | None


AnyResource = Union[Resource, Subnet, FloatingIp]


def summary(record: AnyResource) -> Resource:
    if isinstance(record, Resource):
        return record
    if isinstance(record, Subnet):
        kind, name = kinds.SUBNET, record.name
    else:
        kind, name = kinds.FLOATING_IP, record.floating_ip_address
    return Resource(
        kind, record.id, name, record.project_id, record.created_at
    )


class User(NamedTuple):
    """A user is the server or service that has a port."""

    description: str
    how: str
    # This is None if the port goes with another of the service's ports.
    command: shell.Command | None = None
    # This is true if the port may still exist after the command.
    leaves_port: bool = False
    is_server: bool = False


@dataclass
class NdpProxy(Resource):
    port_id: str
    ip_address: str


@dataclass
class Trunk(Resource):
    port_id: str
    admin_state_up: bool


@dataclass
class UsedPort(Resource):
    """This is a port, with all that uses it."""

    network_id: str
    device_owner: str
    device_id: str
    status: str
    addresses: Sequence[tuple[Subnet, str]]
    signs: AbstractSet[port_gate.Sign] = frozenset()
    # These come from the router's rows, and not from the port's labels.
    router_id: str | None = None
    role: str | None = None
    is_first_gateway: bool = False
    # The port belongs to this floating IP.
    floating_ip: FloatingIp | None = None
    # These floating IPs lead to the port.
    floating_ips: Sequence[FloatingIp] = ()
    # Neutron deletes these port forwardings and NDP proxies with the port.
    dependents: Sequence[Resource] = ()
    local_ips: Sequence[Resource] = ()
    # The port is this trunk's parent, or one of its subports.
    trunk: Trunk | None = None
    # The ports with these names have its address as an allowed address pair.
    sharers: Sequence[str] = ()

    @property
    def subnets(self) -> list[Subnet]:
        return [subnet for subnet, _ in self.addresses]


@dataclass
class UsedRouter(Resource):
    """This is a router, as the steps so far have left it."""

    record: routers.Router
    gw_port_id: str | None
    routes: Sequence[routers.Route]
    ports: Sequence[UsedPort]
    floating_ips: Sequence[FloatingIp]
    proxies: Sequence[NdpProxy]

    def ports_as(self, role: str) -> list[UsedPort]:
        return [port for port in self.ports if port.role == role]
