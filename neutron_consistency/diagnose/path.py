"""The resources that a packet meets."""

from __future__ import annotations

import dataclasses
import re
from typing import Literal, NamedTuple, Sequence

from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.forwardings import Forwarding
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.steps import Ref

Kind = Literal['floating-ip', 'router', 'subnet', 'network', 'port']
# Where a diagnosis can begin.
KINDS = ('floating-ip', 'port')


class Route(NamedTuple):
    destination: str
    nexthop: str

    def __str__(self) -> str:
        return f'{self.destination} via {self.nexthop}'


class Leg(NamedTuple):
    """A port of the router. Rows have every column of their table."""

    link: routers.RouterPort
    port: sql.Row
    network: sql.Row
    # By subnet id.
    addresses: dict[str, str]

    @property
    def ref(self) -> Ref:
        return Ref('port', self.port.id)

    @property
    def is_gateway(self) -> bool:
        return self.link.role == terms.GATEWAY


@dataclasses.dataclass
class Path:
    """Rows have every column of their table."""

    asked: Ref
    # As it is sent.
    packet: Packet
    floating_ip: sql.Row | None = None
    forwardings: Sequence[Forwarding] = ()
    # The one of them that takes the packet.
    forwarding: Forwarding | None = None
    # The port that was asked about has some, for this packet or others.
    is_forwarded_to: bool = False

    port: sql.Row | None = None
    network: sql.Row | None = None
    segments: Sequence[sql.Row] = ()
    # All of the port's, each with its subnet; and the packet's.
    addresses: dict[str, sql.Row] = dataclasses.field(default_factory=dict)
    address: str | None = None
    # Where the guest sends its reply: by this route, or else to the gateway.
    host_route: Route | None = None

    router: routers.Router | None = None
    router_row: sql.Row | None = None
    # Where the packet enters the router, and where it leaves.
    entry: Leg | None = None
    interface: Leg | None = None
    # The route that the reply follows, unless the source is on a subnet of
    # the router. For the gateway, it is the default route.
    reply_route: Route | None = None

    @property
    def subnet(self) -> sql.Row | None:
        return self.addresses.get(self.address or '')

    @property
    def version(self) -> int:
        if self.floating_ip:
            return 4
        return packets.version_of(self.address or self.packet.source or '')

    @property
    def needs_lease(self) -> bool:
        """Whether the guest gets the address by DHCP."""
        subnet = self.subnet
        return bool(
            subnet
            and subnet.enable_dhcp
            and terms.STATELESS_MODES.isdisjoint(
                [subnet.ipv6_address_mode, subnet.ipv6_ra_mode]
            )
        )

    @property
    def is_local(self) -> bool:
        """The packet comes from the port's own subnet, past no router."""
        source, subnet = self.packet.source, self.subnet
        if self.floating_ip or not (source and subnet):
            return False
        return packets.contains(subnet.cidr, source)

    @property
    def turns_back(self) -> bool:
        """It comes to the floating IP from behind the same router."""
        source = self.packet.source
        link = self.link_to(source) if source else None
        return bool(self.floating_ip and link and link.is_interface)

    @property
    def needs_router(self) -> bool:
        """With no source, a port may well do without one."""
        is_remote = self.packet.source and not self.is_local
        return bool(self.floating_ip or is_remote)

    @property
    def next_hop(self) -> str | None:
        if self.host_route:
            return self.host_route.nexthop
        return self.subnet.gateway_ip if self.subnet else None

    @property
    def is_physical(self) -> bool:
        """Then a device that Neutron does not know can have any address."""
        return any(segment.physical_network for segment in self.segments)

    def state_without(self, id: str | None) -> str:
        """Of a step where this port or network on the path is at fault."""
        entry = self.entry
        is_outer = entry and id in (entry.port.id, entry.network.id)
        # Such a packet may never leave the router.
        return steps.UNKNOWN if is_outer and self.turns_back else steps.BROKEN

    def link_to(self, address: str) -> routers.RouterPort | None:
        """The router's port whose subnet has that address."""
        for link in self.router.ports if self.router else ():
            is_used = link.role == terms.GATEWAY or link.is_interface
            cidrs = link.cidrs.values() if is_used else ()
            if any(packets.contains(cidr, address) for cidr in cidrs):
                return link
        return None

    @property
    def legs(self) -> list[Leg]:
        return [leg for leg in (self.entry, self.interface) if leg]

    @property
    def ports(self) -> list[sql.Row]:
        """The router's and the guest's."""
        own = [self.port] if self.port else []
        return [leg.port for leg in self.legs] + own

    def row(self, kind: Kind) -> sql.Row | None:
        return {
            'floating-ip': self.floating_ip,
            'router': self.router_row,
            'subnet': self.subnet,
            'network': self.network,
            'port': self.port,
        }[kind]

    def ref(self, kind: Kind) -> Ref:
        row = self.row(kind)
        assert row
        return Ref(kind, row.id)


def parse_kind(word: str) -> str:
    kind = re.sub('[ _-]?ip$', '-ip', word.strip().lower())
    if kind not in KINDS:
        raise exceptions.UsageError(
            f'{word!r} cannot be diagnosed. Give {" or ".join(KINDS)}.'
        )
    return kind


def holder(db: sql.Connection, subnet_id: str, address: str) -> str | None:
    """The id of the port that has the address."""
    held = t.addresses.c
    query = sql.select(held.port_id).where(
        held.ip_address == address, held.subnet_id == subnet_id
    )
    return db.execute(query).scalar()


def named(kind: str, row: sql.Row | routers.Router) -> str:
    """To begin a sentence."""
    return text.named(kind.capitalize(), row.id, row.name)
