"""This module compares a switch port's columns, in each release's spelling."""

from __future__ import annotations

from typing import Iterable, Iterator

from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import port_dhcp
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import terms
from neutron_consistency.compat import ovn_rows
from neutron_consistency.db.neutron import metadata_ports

_UNKNOWN = 'unknown'
_NORMAL = 'normal'
# Octavia's OVN provider names a port so. Its load balancer has the address.
_OF_OCTAVIA = 'ovn-lb-vip-'


def differences(snapshot: Snapshot, port: WantedPort, row: Row) -> str:
    profile = port.profile
    if 'vtep-physical-switch' in profile:
        return ''
    # A former subport may keep its tag, which then means nothing.
    tag = ovn.tag(row) if row.one('parent_name') else None
    return fault.differences(
        ('enabled', row.one('enabled') is not False, bool(port.is_enabled)),
        ('its parent', row.one('parent_name'), profile.get('parent_name')),
        ('its VLAN', tag, profile.get('tag') or None),
        *_type(port, row),
        *_addresses(port, row),
        *_host(port, row, port.is_migrating or 'parent_name' in profile),
        *port_dhcp.lease(snapshot, port, row),
    )


def labels(port: WantedPort, row: Row) -> Iterator[fault.Field]:
    """Yield those that the metadata agent or Neutron's next request reads."""
    has = row.external_ids
    if port.device_id:
        yield ovn.DEVICE_ID, has.get(ovn.DEVICE_ID), port.device_id
        yield ovn.PROJECT_ID, has.get(ovn.PROJECT_ID), port.project_id
    yield (
        ovn.NETWORK,
        has.get(ovn.NETWORK),
        ovn.NEUTRON_PREFIX + port.network_id,
    )
    # Old releases end the list at a virtual address.
    if row.one('type') != 'virtual' and 'vtep' not in (
        port.profile_text or ''
    ):
        ips = {
            each.partition('/')[0] for each in has.get(ovn.CIDRS, '').split()
        }
        yield ovn.CIDRS, ips, {address for _, address in port.addresses}
    yield (
        ovn.GROUP_IDS,
        set(has.get(ovn.GROUP_IDS, '').split()),
        set(port.group_ids),
    )
    if metadata_ports.is_labelled(port.device_owner, port.device_id):
        yield ovn.DEVICE_OWNER, has.get(ovn.DEVICE_OWNER), port.device_owner
        # Neutron's task has written None here, on which the agent fails.
        if not (has.get(ovn.MTU) or '0').isdecimal():
            yield ovn.MTU, has[ovn.MTU], "the network's"


def _type(port: WantedPort, row: Row) -> Iterator[fault.Field]:
    has = row.one('type')
    if metadata_ports.is_labelled(port.device_owner, port.device_id):
        yield 'its type', has, 'localport'
    elif port.vnic_type != _NORMAL:
        # With capabilities, a card may offload Open vSwitch instead.
        is_plain = not port.profile.get('capabilities')
        if is_plain and ovn_rows.is_external(port.vnic_type or ''):
            yield 'its type', has, 'external'
    elif port.parents:
        yield 'its type', has, 'virtual'
        if has == 'virtual':
            yield from _virtual(port, row.map('options'))
    elif has == 'virtual':
        # Releases differ in which pairs make a parent.
        if not row.map('options').get('virtual-parents'):
            yield 'its type', has, ''
    elif not (has == 'localport' and 'distributed' in port.device_owner):
        yield 'its type', has, has if port.device_owner == terms.DHCP else ''


def _virtual(
    port: WantedPort, options: dict[str, str]
) -> Iterator[fault.Field]:
    """Yield a virtual port's fields. Releases may add further parents."""
    address = options.get('virtual-ip', '')
    if address not in (own for _, own in port.addresses):
        yield 'its virtual address', address, min(port.parents)
    else:
        has = set(options.get('virtual-parents', '').split(',')) - {''}
        yield 'its list of parents', has, has | port.parents.get(address, has)


def _spelt(entries: Iterable[Iterable[str]]) -> set[str]:
    """Spell each entry as its MAC address, and then its sorted addresses."""
    spelt = set()
    for entry in entries:
        mac, *ips = map(addresses.respelled, entry)
        spelt.add(' '.join([mac, *sorted(set(ips))]).lower())
    return spelt


def _addresses(port: WantedPort, row: Row) -> Iterator[fault.Field]:
    own = [port.mac, *(address for _, address in port.addresses)]
    entries, rules = row.all('addresses'), row.all('port_security')
    if (
        port.is_filtered
        and not port.pairs
        and entries == rules == [' '.join(own)]
    ):
        return  # Nearly every port takes this quick way out.
    is_filtered = bool(rules) if port.is_filtered is None else port.is_filtered
    pairs = port.pairs if is_filtered else ()
    others = [pair for pair in pairs if pair[0] != port.mac]

    has = _spelt(entry.split() for entry in entries if entry.strip())
    wanted = _spelt([own, *([mac] for mac, _ in others)])
    if not is_filtered and _UNKNOWN in has:
        wanted = {_UNKNOWN} if len(has) == 1 else {_UNKNOWN, *wanted}
    elif _is_cut_short(row, has, own):
        wanted = has
    if has or not (port.name or '').startswith(_OF_OCTAVIA):
        yield 'its address list', has, wanted

    allowed = [*own, *(address for mac, address in pairs if mac == port.mac)]
    yield (
        'its port security',
        _spelt(r.split() for r in rules if r.strip() and r[:4] != 'VRRP'),
        _spelt([allowed, *others]) if is_filtered else set(),
    )


def _is_cut_short(row: Row, has: set[str], own: list[str]) -> bool:
    """Return whether an old release ended the list at a virtual address."""
    words = {word for entry in has for word in entry.split()}
    least = {own[0], row.map('options').get('virtual-ip')}
    is_virtual = row.one('type') == 'virtual'
    return is_virtual and len(has) == 1 and least <= words <= set(own)


def _host(
    port: WantedPort, row: Row, is_inherited: bool
) -> Iterator[fault.Field]:
    if port.host and port.vnic_type == _NORMAL and not is_inherited:
        hosts = row.map('options').get('requested-chassis', '')
        if not row.one('type') and port.host not in hosts.split(','):
            yield 'its chassis', hosts, port.host
