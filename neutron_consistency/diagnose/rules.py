"""This module finds the security group rules that let a packet pass."""

from __future__ import annotations

import dataclasses
from typing import Sequence

from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import protocols
from neutron_consistency.common import terms
from neutron_consistency.db.neutron.ports import Port
from neutron_consistency.db.neutron.security_groups import Rule
from neutron_consistency.db.neutron.security_groups import SecurityGroup
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Ref

# These are ICMP's types, by IP version.
ECHO_REQUEST = {4: 8, 6: 128}
ECHO_REPLY = {4: 0, 6: 129}
# A client may wait for its reply on any of these ports. Linux uses fewer.
CLIENT_PORTS, _LINUX_PORTS = range(1024, 65536), range(32768, 61000)

# A guest sends these requests.
DHCP_REQUEST = {
    4: Packet(17, 67, '255.255.255.255', True),
    6: Packet(17, 547, 'ff02::1:2', True),
}
METADATA_REQUEST = Packet(6, 80, '169.254.169.254', True)


@dataclasses.dataclass
class Filter:
    """A filter applies a port's security groups to one packet."""

    # This is the packet as it arrives at the port.
    packet: Packet
    version: int
    # If the port is open to all, this says why.
    why_off: str | None = None
    groups: Sequence[SecurityGroup] = ()
    # The port has more groups, which the asker cannot see.
    has_hidden_groups: bool = False
    rules: Sequence[Rule] = ()
    # These rules apply to the packet's source. With no source, all do.
    for_source: Sequence[Rule] = ()
    # These rules name a group whose addresses the asker cannot see.
    uncertain: Sequence[Rule] = ()
    # Each pair is a request of the guest, and an address group that has it.
    listed: Sequence[tuple[Packet, Ref]] = ()

    @property
    def is_stateless(self) -> bool:
        # Neutron lets no port have groups of both kinds.
        return not all(group.stateful for group in self.groups)

    @property
    def lets_all_out(self) -> bool:
        return {4, 6} == {
            rule.ip_version
            for rule in self.rules
            if is_for_all(rule) and not (rule.is_ingress or rule.protocol)
        }

    @property
    def admitting(self) -> list[Rule]:
        """Return the rules that let the packet in, or an outbound one out."""
        port = self.packet.port or 0
        return self._matching(
            not self.packet.is_outbound, ECHO_REQUEST, range(port, port + 1)
        )

    @property
    def replying(self) -> list[Rule]:
        """Return the rules that let the reply pass."""
        return self._matching(
            self.packet.is_outbound, ECHO_REPLY, _LINUX_PORTS
        )

    @property
    def may_pass_unseen(self) -> bool:
        """Return whether something hidden could let the packet pass."""
        rules = [*self.for_source, *self.uncertain]
        wider = dataclasses.replace(self, for_source=rules)
        has_reply = not self.is_stateless or self.packet.protocol is None
        passes = wider.admitting and (has_reply or wider.replying)
        return self.has_hidden_groups or bool(self.uncertain and passes)

    def sending(self, request: Packet) -> list[Rule]:
        """Return the rules that let one of the guest's own requests out."""
        assert request.protocol and request.port and request.remote
        return [
            rule
            for rule in self.rules
            if not rule.is_ingress
            and (not remote(rule) or (request, remote(rule)) in self.listed)
            and rule.ip_version == request.version
            and has_protocol(rule, request.protocol)
            and _has_ports(rule, request.port, request.port)
            and _has_prefix_for(rule, request.remote)
        ]

    def _matching(
        self, is_ingress: bool, icmp_types: dict[int, int], ports: range
    ) -> list[Rule]:
        number = self.packet.protocol

        def matches(rule: Rule) -> bool:
            if number is None:
                return True
            if not has_protocol(rule, number):
                return False
            if number in protocols.ICMP:
                return _has_icmp_type(rule, icmp_types[self.version])
            has_ports = number in protocols.TRANSPORT
            return not has_ports or _has_ports(rule, ports[0], ports[-1])

        own = (r for r in self.for_source if r.is_ingress == is_ingress)
        return list(filter(matches, own))


def read(
    resources: Resources, port: Port, packet: Packet, version: int
) -> Filter:
    found = Filter(packet, version, _why_off(resources, port))
    if found.why_off:
        return found
    groups = resources.security_groups(port).values()
    found.groups = list(filter(None, groups))
    found.has_hidden_groups = not all(groups)
    rules = (rule for group in found.groups for rule in group.rules)
    found.rules = sorted(rules, key=_order)
    found.for_source = [r for r in found.rules if r.ip_version == version]
    outward = _remotes([r for r in found.for_source if not r.is_ingress])
    found.listed = [
        (request, group)
        for request in (*DHCP_REQUEST.values(), METADATA_REQUEST)
        for group in outward
        if group.kind == kinds.ADDRESS_GROUP
        and resources.group_has(group, request.remote or '')
    ]
    if source := packet.remote:
        remotes = _remotes(found.for_source)
        hidden = set(filter(resources.has_hidden_addresses, remotes))
        found.uncertain = [r for r in found.for_source if remote(r) in hidden]
        having = {g for g in remotes if resources.group_has(g, source)}
        found.for_source = [
            rule
            for rule in found.for_source
            if remote(rule) in (None, *having)
            and _has_prefix_for(rule, source)
        ]
    return found


def _why_off(resources: Resources, port: Port) -> str | None:
    if not resources.has_security_groups:
        return 'this cloud has no security groups'
    if port.device_owner.startswith(terms.OF_NEUTRON):
        return "it is one of Neutron's own"
    if not resources.has_port_security(port):
        return 'its port security is off'
    if resources.bypasses_groups(port):
        return 'its kind of NIC bypasses them'
    return None


def _order(rule: Rule) -> tuple[str, int, str, str]:
    prefix = rule.remote_ip_prefix or ''
    return rule.protocol or '', rule.port_range_min or 0, prefix, rule.id


def remote(rule: Rule) -> Ref | None:
    """Return the security group or address group that the rule names."""
    if rule.remote_group_id:
        return Ref(kinds.SECURITY_GROUP, rule.remote_group_id)
    if rule.remote_address_group_id:
        return Ref(kinds.ADDRESS_GROUP, rule.remote_address_group_id)
    return None


def _remotes(rules: Sequence[Rule]) -> set[Ref]:
    return set(filter(None, map(remote, rules)))


def is_for_all(rule: Rule) -> bool:
    """Return whether the rule applies to every address."""
    return not remote(rule) and (rule.remote_ip_prefix or '/0').endswith('/0')


def is_icmp(rule: Rule) -> bool:
    return protocols.number(rule.protocol or '') in protocols.ICMP


def has_protocol(rule: Rule, number: int) -> bool:
    if not rule.protocol:
        return True
    if number in protocols.ICMP:
        return is_icmp(rule)
    return protocols.number(rule.protocol) == number


def _has_ports(rule: Rule, first: int, last: int) -> bool:
    low, high = rule.port_range_min or 0, rule.port_range_max or 65535
    return low <= first and last <= high


def _has_icmp_type(rule: Rule, type: int) -> bool:
    # A ping has the code 0.
    return rule.port_range_min in (None, type) and not rule.port_range_max


def _has_prefix_for(rule: Rule, address: str) -> bool:
    prefix = rule.remote_ip_prefix
    return not prefix or ips.contains(prefix, address)
