"""A port has its subnet's DHCP options, or a copy with its own options."""

from __future__ import annotations

from typing import Iterator, Sequence

from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import ips
from neutron_consistency.common import terms
from neutron_consistency.compat import ovn_rows
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t

# Neutron joins a port's value for these with its subnet's, or replaces it.
_JOINED = 'classless_static_route'


def column(ip_version: int) -> str:
    return f'dhcpv{ip_version}_options'


def own_options(
    snapshot: Snapshot, port: WantedPort, ip_version: int
) -> dict[str, str] | None:
    """Return the port's options by OVN's names, or None if it has no DHCP."""
    if port.device_owner.startswith((terms.OF_NEUTRON, 'neutron:')) or (
        port.is_bare_metal
        and not (
            ovn_rows.has(ovn_rows.BARE_METAL_DHCP)
            and deployment.serves_bare_metal_dhcp(snapshot.conf)
        )
    ):
        return None
    found = {}
    for row in snapshot.rows_of(t.port_dhcp_options, port.network_id).get(
        port.id, ()
    ):
        if row.ip_version != ip_version:
            continue
        if (row.opt_name, row.opt_value.lower()) == ('dhcp_disabled', 'true'):
            return None
        if name := ovn_rows.dhcp_option_names(ip_version).get(row.opt_name):
            found[name] = row.opt_value
    return found


def lease(
    snapshot: Snapshot, port: WantedPort, row: Row
) -> Iterator[fault.Field]:
    """Yield a field if the port gets no lease, or one of another subnet."""
    for version, subnet_ids, has in _versions(snapshot, port, row):
        if has and has.external_ids.get('subnet_id') in subnet_ids:
            continue
        is_served = any(map(snapshot.dhcp_of_subnet, subnet_ids))
        if is_served and own_options(snapshot, port, version) is not None:
            yield f'DHCPv{version}', "another subnet's" if has else 'off', 'on'


def options(
    snapshot: Snapshot, port: WantedPort, row: Row
) -> Iterator[fault.Field]:
    """Yield the options of a port that has, or should have, its own."""
    if port.is_bare_metal:
        return  # Neutron takes further options for it, whose names we lack.
    for version, _, has in _versions(snapshot, port, row):
        own = own_options(snapshot, port, version) if has else None
        if has is None or own is None:
            continue
        labels = has.external_ids
        subnet = snapshot.dhcp_of_subnet(labels.get('subnet_id', ''))
        if not subnet or (has.uuid == subnet.uuid and not own):
            continue
        yield (
            f'the port of its DHCPv{version} row',
            labels.get('port_id'),
            port.id,
        )
        yield f'its DHCPv{version} range', has.one('cidr'), subnet.one('cidr')
        values = has.map('options')
        for name, wanted in {**subnet.map('options'), **own}.items():
            value, wanted = (
                values.get(name, '').strip('{}"'),
                wanted.strip('{}"'),
            )
            is_joined = name == _JOINED and name in own and wanted in value
            # Neutron draws the server's MAC at random, so any one serves.
            is_drawn = name not in own and ovn.is_mac(wanted)
            if not (is_joined or (is_drawn and ovn.is_mac(value))):
                yield f'its DHCP option {name}', value, wanted


def _versions(
    snapshot: Snapshot, port: WantedPort, row: Row
) -> Iterator[tuple[int, Sequence[str], Row | None]]:
    """Yield each IP version of the port, with its subnets and its options."""
    for version in 4, 6:
        ids = [id for id, ip in port.addresses if ips.version(ip) == version]
        if ids:
            uuid = row.one(column(version))
            yield version, ids, snapshot.dhcp_row(uuid) if uuid else None
