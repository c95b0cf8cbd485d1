"""What a storm left, read without any code of the product."""

import collections
import itertools

from oslo_utils import timeutils

_LEAKED_SEGMENT_IDS = """
    SELECT vlan_id FROM ml2_vlan_allocations a WHERE allocated AND NOT EXISTS (
        SELECT 1 FROM networksegments s WHERE s.segmentation_id = a.vlan_id
        AND s.physical_network = a.physical_network)
    UNION ALL
    SELECT vxlan_vni FROM ml2_vxlan_allocations a WHERE allocated
    AND NOT EXISTS (
        SELECT 1 FROM networksegments s WHERE s.segmentation_id = a.vxlan_vni
        AND s.network_type = 'vxlan')
"""
_RESERVED_ADDRESSES = """
    SELECT p.port_id, p.subnet_id, p.ip_address FROM ipallocations p
    JOIN ipamsubnets s ON s.neutron_subnet_id = p.subnet_id
    JOIN ipamallocations a
    ON a.ipam_subnet_id = s.id AND a.ip_address = p.ip_address
"""


def dirt(cloud, ledger):
    """Each kind of damage, with a list of its cases."""
    return {
        'leaked addresses': cloud.leaked(),
        'unreserved addresses': cloud.unreserved(),
        'leaked segment ids': cloud.db.column(_LEAKED_SEGMENT_IDS),
        'ports of failed bulks': _ports(cloud, ledger.bulk_failed),
        'live ports harmed': _harmed(cloud, ledger),
        'addresses given twice': _given_twice(ledger),
    }


def figures(cloud, ledger):
    kinds = collections.Counter(kind for kind, _ in ledger.requests)
    statuses = collections.Counter(status for _, status in ledger.requests)
    return {
        'requests': len(ledger.requests),
        **{name: len(cases) for name, cases in dirt(cloud, ledger).items()},
        'live ports': len(ledger.live),
        'ports of cut-off bulks': len(_ports(cloud, ledger.bulk_cut_off)),
        'mix': dict(kinds.most_common()),
        'statuses': dict(sorted(statuses.items())),
    }


def repairs_of_the_living(journal, ledger):
    """Entries about a client's port, or about an address while one had it."""

    def concerns(entry, claim):
        address = (entry['subnet_id'], entry['ip_address'])
        # The journal's times are cut to the second.
        second = timeutils.parse_isotime(entry['time']).timestamp()
        return entry['port_id'] == claim.port_id or (
            address in claim.addresses
            and claim.since < second < claim.until - 1
        )

    return [
        entry
        for entry in journal
        if any(concerns(entry, claim) for claim in ledger.claims)
    ]


def _ports(cloud, is_wanted):
    rows = cloud.db.sql('SELECT id, device_id FROM ports')
    return [port_id for port_id, device_id in rows if is_wanted(device_id)]


def _given_twice(ledger):
    """Addresses that two ports had at one time, as their clients were told."""
    return [
        one.addresses & other.addresses
        for one, other in itertools.combinations(ledger.claims, 2)
        if one.addresses & other.addresses
        and max(one.since, other.since) < min(one.until, other.until)
    ]


def _harmed(cloud, ledger):
    """Ports that are gone, or lack an address or its reservation."""
    held = collections.defaultdict(set)
    for port_id, *address in cloud.db.sql(_RESERVED_ADDRESSES):
        held[port_id].add(tuple(address))
    return [
        port_id
        for port_id, claim in ledger.live.items()
        if not held[port_id] or (claim and claim.addresses != held[port_id])
    ]
