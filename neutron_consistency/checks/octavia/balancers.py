"""This module reads the load balancers of Octavia, and their rows in OVN."""

from __future__ import annotations

import re
from typing import NamedTuple

from neutron_consistency.checks.engine import base
from neutron_consistency.clients import octavia
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.db import paging

_VIP_KEYS = ('neutron:vip_port_id', 'neutron:additional_vip_port_ids')
# A mapping's value is PORT:ADDRESS, with an IPv6 address in brackets.
_MAPPING = re.compile(r'([^:]*):(?:\[(.*?)\]|([^:]*))')


class InOctavia(NamedTuple):
    ids: set[str]
    by_network: dict[str | None, list[octavia.Balancer]]
    by_project: dict[str, list[octavia.Balancer]]


class InOvn(NamedTuple):
    names: set[str]
    vip_port_ids: set[str]
    # Each source address of a health check has the ports of its members.
    monitored: dict[str | None, list[str]]


def in_octavia(scan: base.Scan, network_id: str | None) -> InOctavia:
    """Return at least those whose VIP is on the network, or else all."""

    def read() -> InOctavia:
        scan.prove('octavia')
        found = scan.authority('octavia').balancers(network_id)
        return InOctavia(
            {each.id for each in found},
            paging.grouped((each.vip_network_id, each) for each in found),
            paging.grouped((each.project_id, each) for each in found),
        )

    return scan.once(('load balancers', network_id), read)


def in_ovn(scan: base.Scan) -> InOvn:
    def read() -> InOvn:
        north, columns = scan.cloud.ovn.north, 'name external_ids'
        # Old releases of OVN have no health checks.
        has_checks = (
            'ip_port_mappings' in north.tables[ovn.BALANCER]['columns']
        )
        columns += ' ip_port_mappings' if has_checks else ''
        rows = list(north.walk(ovn.BALANCER, columns))
        vips = (row.external_ids.get(k, '') for row in rows for k in _VIP_KEYS)
        mappings = (
            _MAPPING.match(value)
            for row in rows
            if has_checks
            for value in row.map('ip_port_mappings').values()
        )
        return InOvn(
            {row.name for row in rows},
            {id for ids in vips for id in ids.split(',')},
            paging.grouped(
                (addresses.canonical(m[2] or m[3]), m[1])
                for m in mappings
                if m
            ),
        )

    return scan.once("OVN's load balancers", read)
