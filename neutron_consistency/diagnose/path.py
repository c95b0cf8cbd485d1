"""A path holds the resources that a packet meets."""

from __future__ import annotations

import dataclasses
import re

from neutron_consistency.common import exceptions
from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.forwardings import Forwarding
from neutron_consistency.db.neutron.networks import Network
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.db.neutron.routers import Route
from neutron_consistency.db.neutron.routers import Router
from neutron_consistency.db.neutron.routers import RouterPort
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.diagnose import binding as bindings
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.rules import Filter
from neutron_consistency.diagnose.steps import Ref

# A diagnosis can begin at these kinds of resource, or at an address.
ADDRESS = 'address'
KINDS = (kinds.FLOATING_IP, kinds.PORT, ADDRESS)


@dataclasses.dataclass
class Path:
    """A field is empty if the path does not lead that far."""

    asked: Ref
    # This is the packet as its sender sends it, before any translation.
    packet: Packet
    # The packet comes from the port's own subnet, and passes no router.
    is_local: bool = False
    # With no source, a port may well do without a router.
    needs_router: bool = False
    # The path has a resource of these kinds, but the asker cannot see it.
    hidden: set[str] = dataclasses.field(default_factory=set)

    floating_ip: FloatingIp | None = None
    # This port forwarding of the floating IP takes the packet.
    forwarding: Forwarding | None = None
    # The port has port forwardings, for this packet or for others.
    is_forwarded_to: bool = False

    port: Port | None = None
    # The packet is for this port's address, which `port` holds now.
    virtual_port: Port | None = None
    network: Network | None = None
    # The packet goes to this address of the port, which is in this subnet.
    address: str | None = None
    subnet: Subnet | None = None
    binding: bindings.Binding | None = None
    filter: Filter | None = None
    # The guest replies by this route. Without one, it uses the gateway.
    host_route: Route | None = None

    router: Router | None = None
    # The packet enters the router by one port, and leaves by an interface.
    entry: RouterPort | None = None
    interface: RouterPort | None = None
    # The reply follows this route, unless the source is on a subnet of the
    # router.
    reply_route: Route | None = None
    # The evidence may tell on which host the packet passes the gateway.
    gateway_host: str | None = None

    # An outbound path may go on to this resource, whose own path follows.
    receiver: Ref | None = None
    # The receiver's address leads to somebody else.
    is_astray: bool = False
    # The receiver is a floating IP of the same router.
    returns_to_router: bool = False

    @property
    def outer_address(self) -> str | None:
        """Return the address that the other end must use."""
        ip = self.floating_ip
        return ip.floating_ip_address if ip else self.address

    @property
    def leaves_by_gateway(self) -> bool:
        is_outer = self.entry and self.entry.is_gateway
        return bool(self.packet.is_outbound and is_outer)

    @property
    def translated_address(self) -> str | None:
        """Return the source that the router gives to an outbound packet."""
        if not (self.leaves_by_gateway and self.entry and self.router):
            return None
        if self.floating_ip:
            return self.floating_ip.floating_ip_address
        has_snat = self.router.enable_snat and self.version == 4
        outer = (address for _, address in self.entry.port.addresses)
        return next((a for a in outer if has_snat and ':' not in a), None)

    @property
    def near_subnet(self) -> Subnet | None:
        """Return the other end's subnet, if the port or router is on it."""
        address = self.packet.remote
        if not address:
            return None
        near = self.router_port_to(address)
        subnets = [self.subnet, *(near.subnets.values() if near else ())]
        return next((s for s in subnets if s and s.contains(address)), None)

    @property
    def version(self) -> int:
        if self.floating_ip:
            return 4
        return ips.version(self.address or self.packet.remote or '')

    @property
    def needs_lease(self) -> bool:
        """Return whether the guest gets its address by DHCP."""
        subnet = self.subnet
        return bool(subnet and subnet.enable_dhcp and not subnet.is_stateless)

    @property
    def is_hairpin(self) -> bool:
        """Return whether the floating IP's own router has the source too."""
        source = self.packet.remote
        if self.packet.is_outbound:
            return self.returns_to_router
        if not (self.floating_ip and source):
            return False
        if self.subnet and self.subnet.contains(source):
            return True
        near = self.router_port_to(source)
        return bool(near and near.is_interface)

    @property
    def may_be_behind_router(self) -> bool:
        """Return whether the source may be on, or beyond, a hidden subnet."""
        source = self.packet.remote
        if not (self.router and source) or self.router_port_to(source):
            return False
        inner = self.router.interfaces
        return any(set(p.port.subnet_ids) - p.subnets.keys() for p in inner)

    @property
    def is_virtual(self) -> bool:
        """Return whether the port only holds an address for other ports."""
        port, binding = self.port, self.binding
        if not (port and binding) or binding.has_host:
            return False
        return bool(binding.address_users) or bindings.is_never_bound(port)

    @property
    def next_hop(self) -> str | None:
        """Return the address to which the guest sends its reply."""
        if self.host_route:
            return self.host_route.nexthop
        return self.subnet.gateway_ip if self.subnet else None

    @property
    def router_ports(self) -> list[RouterPort]:
        return [each for each in (self.entry, self.interface) if each]

    @property
    def ports(self) -> list[Port]:
        """Return the router's ports on the path, and the guest's."""
        guests = [each for each in (self.virtual_port, self.port) if each]
        return [each.port for each in self.router_ports] + guests

    def state_if_down(self, id: str | None) -> str:
        """Return the state of a step whose port or network is broken."""
        entry = self.entry
        is_outer = entry and id in (entry.port.id, entry.port.network_id)
        # A hairpinned packet may never leave the router.
        return steps.UNKNOWN if is_outer and self.is_hairpin else steps.BROKEN

    def router_port_to(self, address: str) -> RouterPort | None:
        """Return the router's port whose subnet has that address."""
        for each in self.router.ports if self.router else ():
            is_used = each.role == terms.GATEWAY or each.is_interface
            if is_used and any(
                subnet.contains(address) for subnet in each.subnets.values()
            ):
                return each
        return None

    def ref(self, kind: str | None) -> Ref | None:
        """Return the path's resource of that kind, or else the asked one."""
        if not kind:
            return self.asked
        resources: dict[str, FloatingIp | Router | Subnet | Port | None] = {
            kinds.FLOATING_IP: self.floating_ip,
            kinds.ROUTER: self.router,
            kinds.SUBNET: self.subnet,
            kinds.PORT: self.port,
        }
        resource = resources[kind]
        return Ref(kind, resource.id) if resource else None


def parse_kind(word: str) -> str:
    kind = re.sub('[ _-]?ip$', '-ip', word.strip().lower())
    if kind not in KINDS:
        raise exceptions.UsageError(
            f'{word!r} cannot be diagnosed. Give floating-ip, port or address.'
        )
    return kind


def named(resource: Network | Port | Router | Subnet) -> str:
    """Return words such as "Port ID (NAME)", to begin a sentence."""
    return text.named(type(resource).__name__, resource.id, resource.name)
