"""Which of a port's security group rules let a packet pass."""

from __future__ import annotations

import dataclasses
from typing import Iterator, NamedTuple, Sequence

from oslo_config import cfg

from neutron_consistency.common import protocols
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import holder
from neutron_consistency.diagnose.steps import Ref

# ICMP's types, by the version of IP.
PING = {4: 8, 6: 128}
PONG = {4: 0, 6: 129}
# Where a client may wait for the reply; and where Linux does.
CLIENT_PORTS, _LINUX_PORTS = range(1024, 65536), range(32768, 61000)

# What a guest sends, by the version of IP.
DHCP_REQUEST = {
    4: Packet(17, 67, '255.255.255.255'),
    6: Packet(17, 547, 'ff02::1:2'),
}
METADATA_REQUEST = Packet(6, 80, '169.254.169.254')


class Rule(NamedTuple):
    id: str
    group_id: str
    is_ingress: bool
    version: int
    protocol: str | None
    # Of ICMP: its type and its code.
    low: int | None
    high: int | None
    prefix: str | None
    remote: Ref | None

    @property
    def is_icmp(self) -> bool:
        return protocols.number(self.protocol or '') in protocols.ICMP

    @property
    def is_for_all(self) -> bool:
        return not self.remote and (self.prefix or '/0').endswith('/0')

    @property
    def is_for_members(self) -> bool:
        return bool(self.remote and self.remote.kind == 'security-group')

    def has_protocol(self, number: int) -> bool:
        if number in protocols.ICMP:
            return self.is_icmp or not self.protocol
        return not self.protocol or protocols.number(self.protocol) == number

    def has_ports(self, first: int, last: int) -> bool:
        return (self.low or 0) <= first and last <= (self.high or 65535)

    def has_message(self, type: int) -> bool:
        return self.low in (None, type) and not self.high

    def __str__(self) -> str:
        numbers = [str(n) for n in (self.low, self.high) if n is not None]
        ports = '-'.join(dict.fromkeys(numbers))
        if self.is_icmp and numbers:
            ports = f'type {" code ".join(numbers)}'
        source = self.prefix or ('::/0' if self.version == 6 else '0.0.0.0/0')
        if self.remote:
            noun = self.remote.kind.replace('-', ' ')
            source = f'{noun} {self.remote.id} (IPv{self.version})'
        name = self.protocol or 'all'
        if name.isdecimal():
            name = protocols.TRANSPORT.get(int(name), f'protocol {name}')
        return text.sentences(name, ports, f'from {source}')


@dataclasses.dataclass
class Filter:
    """The groups' verdict on a packet. Rows have every column."""

    # As the port sees it.
    packet: Packet
    version: int
    # Why the port is open to all, if it is.
    why_off: str | None = None
    # The router translates the source, and a tenant may not know to what.
    hides_source: bool = False
    groups: Sequence[sql.Row] = ()
    rules: Sequence[Rule] = ()
    # Those whose other end is the source; all, if there is none.
    near: Sequence[Rule] = ()
    # Those of which a tenant is not told whether it is.
    secret: Sequence[Rule] = ()
    # Each of the guest's own requests, with each address group that has it.
    listed: Sequence[tuple[Packet, Ref]] = ()

    @property
    def is_stateless(self) -> bool:
        """Neutron lets no port have groups of both kinds."""
        return any(not getattr(g, 'stateful', True) for g in self.groups)

    @property
    def lets_all_out(self) -> bool:
        return {4, 6} == {
            rule.version
            for rule in self.rules
            if rule.is_for_all and not (rule.is_ingress or rule.protocol)
        }

    @property
    def admitting(self) -> list[Rule]:
        port = self.packet.port
        return self._taking(True, PING, range(port or 0, (port or 0) + 1))

    @property
    def depends_on_secrets(self) -> bool:
        """Whether the secret rules could supply what is lacking."""
        wider = dataclasses.replace(self, near=[*self.near, *self.secret])
        has_reply = not self.is_stateless or self.packet.protocol is None
        passes = wider.admitting and (has_reply or wider.replying())
        return bool(self.secret and passes)

    def replying(self, ports: range = _LINUX_PORTS) -> list[Rule]:
        return self._taking(False, PONG, ports)

    def sending(self, request: Packet) -> list[Rule]:
        """Of the guest's own request, whose other end is its `source`."""
        assert request.protocol and request.port and request.source
        return [
            rule
            for rule in self.rules
            if not rule.is_ingress
            and (not rule.remote or (request, rule.remote) in self.listed)
            and rule.version == request.version
            and rule.has_protocol(request.protocol)
            and rule.has_ports(request.port, request.port)
            and (
                not rule.prefix
                or packets.contains(rule.prefix, request.source)
            )
        ]

    def _taking(
        self, is_ingress: bool, types: dict[int, int], ports: range
    ) -> list[Rule]:
        number = self.packet.protocol

        def takes(rule: Rule) -> bool:
            if number is None:
                return True
            if number in protocols.ICMP:
                fits = rule.has_message(types[self.version])
            else:
                has_ports = number in protocols.TRANSPORT
                fits = not has_ports or rule.has_ports(ports[0], ports[-1])
            return fits and rule.has_protocol(number)

        return [
            r for r in self.near if r.is_ingress == is_ingress and takes(r)
        ]


def read(
    db: sql.Connection,
    conf: cfg.ConfigOpts,
    path: Path,
    tenant: str | None = None,
) -> Filter:
    """:param tenant: the project that asks. It could try one source after
    another, so the verdict must not depend on other projects' addresses.
    """
    assert path.port
    found = Filter(path.packet, path.version)
    if path.forwarding and (port := path.packet.port):
        inner = path.forwarding.inner_port(port)
        found.packet = found.packet._replace(port=inner)
    if path.entry and path.turns_back:
        source = _translated(db, path, tenant)
        found.packet = found.packet._replace(source=source)
        found.hides_source = not source
    found.why_off = _why_off(db, conf, path.port)
    if found.why_off:
        return found
    members = whole_rows.having(db, t.group_ports.c.port_id, [path.port.id])
    ids = [row.security_group_id for row in members]
    found.groups = list(whole_rows.having(db, t.security_groups.c.id, ids))
    rules = whole_rows.having(db, t.group_rules.c.security_group_id, ids)
    found.rules = sorted(map(_rule, rules), key=lambda r: (str(r), r.id))
    found.near = [r for r in found.rules if r.version == found.version]
    outward = {
        rule.remote
        for rule in found.near
        if rule.remote and not (rule.is_ingress or rule.is_for_members)
    }
    found.listed = [
        (request, group)
        for request in (*DHCP_REQUEST.values(), METADATA_REQUEST)
        for group in _having(db, outward, request.source or '', False, None)
    ]
    if source := found.packet.source:
        remotes = {rule.remote for rule in found.near if rule.remote}
        has_pairs = not deployment.has_ovn(conf)  # OVN leaves them out
        having = set(_having(db, remotes, source, has_pairs, tenant))
        if tenant:
            secret = {r for r in remotes if _has_others(db, r, tenant)}
            found.secret = [r for r in found.near if r.remote in secret]
        found.near = [
            rule
            for rule in found.near
            if (not rule.remote or rule.remote in having)
            and (not rule.prefix or packets.contains(rule.prefix, source))
        ]
    return found


def _rule(row: sql.Row) -> Rule:
    remote = None
    if row.remote_group_id:
        remote = Ref('security-group', row.remote_group_id)
    elif id := getattr(row, 'remote_address_group_id', None):
        remote = Ref('address-group', id)
    return Rule(
        row.id,
        row.security_group_id,
        row.direction == 'ingress',
        6 if row.ethertype == 'IPv6' else 4,
        row.protocol,
        row.port_range_min,
        row.port_range_max,
        row.remote_ip_prefix,
        remote,
    )


def _why_off(
    db: sql.Connection, conf: cfg.ConfigOpts, port: sql.Row
) -> str | None:
    if not conf.SECURITYGROUP.enable_security_group:
        return 'this cloud has no security groups'
    if port.device_owner.startswith(terms.OF_NEUTRON):
        return "it is one of Neutron's own"
    security = rows.get(db, t.port_security, port_id=port.id)
    if security and not security.port_security_enabled:
        return 'its port security is off'
    for binding in whole_rows.having(db, t.bindings.c.port_id, [port.id]):
        if binding.vif_type in ('hw_veb', 'hostdev_physical', 'macvtap'):
            return 'its kind of NIC bypasses them'
    return None


def _having(
    db: sql.Connection,
    remotes: set[Ref],
    address: str,
    has_pairs: bool,
    tenant: str | None,
) -> Iterator[Ref]:
    """Those of the groups that have the address."""
    member, pair = t.group_ports.c, t.address_pairs.c
    for remote in remotes:
        if remote.kind == 'address-group':
            if tenant and _has_others(db, remote, tenant):
                continue
            entry = x.group_addresses.c
            prefixes = sql.select(entry.address).where(
                entry.address_group_id == remote.id
            )
        else:
            is_in = member.security_group_id == remote.id
            if tenant:
                is_own = t.ports.c.project_id == tenant
                is_in &= sql.exists(
                    t.ports, t.ports.c.id == member.port_id, is_own
                )
            held = t.addresses.c
            its = held.port_id == member.port_id, held.ip_address == address
            tables = t.group_ports.join(t.addresses, its[0] & its[1])
            if rows.holds(db, sql.exists(tables, is_in)):
                yield remote
            if not has_pairs:
                continue
            prefixes = sql.select(pair.ip_address).distinct()
            prefixes = prefixes.where(pair.port_id == member.port_id, is_in)
        if any(packets.contains(p, address) for (p,) in db.execute(prefixes)):
            yield remote


def _has_others(db: sql.Connection, group: Ref, project_id: str) -> bool:
    """Whether the group may have addresses of other projects."""
    is_of_ports = group.kind == 'security-group'
    table = t.security_groups if is_of_ports else x.address_groups
    return not rows.get(db, table, id=group.id, project_id=project_id) or (
        is_of_ports and bool(rows.get(db, x.group_shares, object_id=group.id))
    )


def _translated(
    db: sql.Connection, path: Path, tenant: str | None
) -> str | None:
    """A source behind the router, as if it went out. None if it is secret."""
    assert path.floating_ip and path.entry and path.router_row
    router, source = path.router_row, path.packet.source
    own = rows.get(
        db, t.floating_ips, router_id=router.id, fixed_ip_address=source
    )
    if own:
        is_known = tenant in (None, own.project_id)
        return own.floating_ip_address if is_known else None
    if tenant and not (
        router.project_id == tenant and _has_port(db, path, tenant)
    ):
        return None
    outer = path.entry.addresses.values() if router.enable_snat else ()
    return next((a for a in outer if ':' not in a), source)


def _has_port(db: sql.Connection, path: Path, project_id: str) -> bool:
    """Whether the project has the packet's source."""
    source = path.packet.source or ''
    link = path.link_to(source)
    ids = [holder(db, id, source) for id in (link.cidrs if link else ())]
    return any(
        rows.get(db, t.ports, id=id, project_id=project_id) for id in ids if id
    )
