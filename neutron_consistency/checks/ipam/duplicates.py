"""No two ports of a network have one address.

The database keeps an address's text unique in its subnet. That leaves subnets
that overlap, and IPv6 addresses that are spelt in two ways.
"""

from __future__ import annotations

import collections
from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ipam import addresses
from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_ADDRESSES_PER_PAGE = 20000
_address = t.addresses.c
# In the order of the index by network, so that grouping needs no sort.
_PLACE = (_address.network_id, _address.ip_address)


class DuplicateAddress(base.Check):
    name = 'ipam-duplicate-address'
    resource_type = 'network'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for (address, network_id), spellings in self._suspects(scan).items():
            query = sql.select(_address.port_id, t.subnets.c.id).where(
                _address.ip_address.in_([address, *spellings]),
                _address.network_id == network_id,
                _address.port_id.isnot(None),
                t.subnets.c.id == _address.subnet_id,
                t.subnets.c.cidr != terms.NO_PREFIX_YET,
            )
            with scan.db.read() as db:
                holders = {row.port_id: row.id for row in db.execute(query)}
                network = rows.get(db, t.networks, id=network_id)
            if network and len(holders) > 1:
                yield self._report(scan, network, address, holders)

    def _suspects(self, scan: base.Scan) -> dict[tuple[str, str], set[str]]:
        """For an address and a network, the spellings to look for."""
        count = sa.func.count()
        query = (
            sql.select(*_PLACE, count)
            .group_by(*_PLACE)
            .having(sa.or_(count > 1, _address.ip_address.like('%:%')))
        )
        suspects = collections.defaultdict(set)
        key, only = _address.network_id, scan.scope.network_id
        pages = [key == only] if only else scan.pages(key, _ADDRESSES_PER_PAGE)
        for page in pages:
            found = scan.db.fetch(query.where(page))
            for network_id, spelling, ports in found:
                address = addresses.canonical(spelling)
                if ports > 1 or address != spelling:
                    suspects[address, network_id].add(spelling)
        return suspects

    def _report(
        self,
        scan: base.Scan,
        network: sql.Row,
        address: str,
        holders: dict[str, str],
    ) -> Finding:
        port_ids, subnet_ids = sorted(holders), sorted(set(holders.values()))
        asked = scan.scope.subnet_id
        # The operator fills in the port, since a server may be using either.
        old = commands.fixed_ip_option('SUBNET', address)
        replace = commands.ADD_FIXED_IP('SUBNET', 'PORT').then(
            commands.REMOVE_FIXED_IPS('PORT', options=[old])
        )
        return self.finding(
            (network.id, address),
            text.sentences(
                f'Ports {" and ".join(port_ids)} have the same address, '
                f'{address}, on '
                f'{text.named("network", network.id, network.name)}.',
                f'Subnets {" and ".join(subnet_ids)} overlap.'
                if len(subnet_ids) > 1
                else None,
                'Keep it on one port. Give each other port a new address '
                f'with: {replace}',
            ),
            resource_id=network.id,
            revision=finding.derive_id(*port_ids),
            project_id=network.project_id,
            network_id=network.id,
            subnet_id=asked if asked in subnet_ids else subnet_ids[0],
            ip_address=address,
            addresses=[address],
            touches=[*port_ids, *subnet_ids],
            commands=[replace],
        )
