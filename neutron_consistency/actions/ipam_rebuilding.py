"""These actions rebuild IPAM's rows from Neutron's own tables."""

from __future__ import annotations

import hashlib
from typing import Iterable
import uuid

import netaddr
from oslo_config import cfg

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import tables as t

Pool = allocation_pools.Pool


def _hold(db: sql.Connection, subnet_id: str) -> bool:
    """Make each update of the subnet come wholly before or after us.

    Its revision changes, and changes back: on Galera only a real write
    conflicts with another node's. Return whether the subnet exists.
    """
    revision = t.attributes.c.revision_number
    found = rows.take(db, t.subnets, t.subnets.c.id == subnet_id)
    for subnet in found:
        its = t.attributes.c.id == subnet['standard_attr_id']
        for step in (1, -1):
            rows.update(db, t.attributes, its, revision_number=revision + step)
    return bool(found)


def _pools(pool_rows: Iterable[base.Changes]) -> list[Pool]:
    return sorted(Pool(row['first_ip'], row['last_ip']) for row in pool_rows)


def _own_pools(db: sql.Connection, subnet_id: str) -> list[Pool]:
    return _pools(rows.take(db, t.pools, t.pools.c.subnet_id == subnet_id))


def _ipam_pools(db: sql.Connection, ipam_id: str) -> list[base.Changes]:
    owned = t.ipam_pools.c.ipam_subnet_id == ipam_id
    return rows.take(db, t.ipam_pools, owned)


def _new_rows(ipam_id: str, pools: list[Pool]) -> list[base.Changes]:
    return [
        {'id': str(uuid.uuid4()), 'ipam_subnet_id': ipam_id, **p._asdict()}
        for p in pools
    ]


def _replace_pools(
    db: sql.Connection, ipam_id: str, pool_rows: list[base.Changes]
) -> None:
    rows.delete(db, t.ipam_pools, t.ipam_pools.c.ipam_subnet_id == ipam_id)
    rows.insert_all(db, t.ipam_pools, pool_rows)


class RebuildPools(base.SqlAction):
    """No reservation changes, so no port loses its address."""

    name = 'rebuild-ipam-pools'
    verb = 'rebuild'
    tests_everything = True

    def __init__(
        self, ipam_id: str, subnet_id: str, own: list[Pool], ipam: list[Pool]
    ) -> None:
        self.ipam_id, self.subnet_id = ipam_id, subnet_id
        self.own, self.ipam = own, ipam

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        ipam_subnet = t.ipam_subnets.c.id == self.ipam_id
        if not (
            _hold(db, self.subnet_id)
            and rows.take(db, t.ipam_subnets, ipam_subnet)
        ):
            raise exceptions.Gone("The subnet or IPAM's record is gone.")
        old = _ipam_pools(db, self.ipam_id)
        own = _own_pools(db, self.subnet_id)
        if own != self.own or _pools(old) != self.ipam:
            raise exceptions.Changed('Its pools have changed.')
        new = _new_rows(self.ipam_id, self.own)
        _replace_pools(db, self.ipam_id, new)
        return {
            'subnet_id': self.subnet_id,
            'ipam_subnet_id': self.ipam_id,
            'old': old,
            'new': new,
        }

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        subnet_id, ipam_id = changes['subnet_id'], changes['ipam_subnet_id']
        if not (
            _hold(db, subnet_id)
            and rows.get(db, t.ipam_subnets, id=ipam_id)
            and _pools(_ipam_pools(db, ipam_id)) == _pools(changes['new'])
        ):
            raise exceptions.Refused(
                f'Subnet {subnet_id} is gone, or its pools have changed since.'
            )
        _replace_pools(db, ipam_id, changes['old'])
        return f'IPAM has its earlier pools for subnet {subnet_id} again.'


def _addresses(
    db: sql.Connection, table: sql.Table, **owner: str
) -> list[str]:
    """Return the addresses as IPAM spells them. It finds no other spelling."""
    found = rows.take(db, table, rows.matching(table, **owner))
    try:
        return sorted({str(netaddr.IPAddress(r['ip_address'])) for r in found})
    except (netaddr.AddrFormatError, ValueError) as error:
        raise exceptions.Refused(f'In {table.name}: {error}') from None


def _digest(addresses: list[str]) -> str:
    return hashlib.sha256(' '.join(addresses).encode()).hexdigest()


class RebuildIpamSubnet(base.SqlAction):
    name = 'rebuild-ipam-subnet'
    verb = 'rebuild'
    tests_everything = True

    def __init__(self, subnet_id: str, own: list[Pool]) -> None:
        self.subnet_id, self.own = subnet_id, own

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        subnet_id = self.subnet_id
        # This read takes no lock, which would cover every subnet's record.
        if not _hold(db, subnet_id) or rows.get(
            db, t.ipam_subnets, neutron_subnet_id=subnet_id
        ):
            raise exceptions.Gone('The subnet is gone, or has a record now.')
        if _own_pools(db, subnet_id) != self.own:
            raise exceptions.Changed('Its pools have changed.')
        # Nothing keeps a subnet from having two records. With an id that
        # follows from the subnet's, the second of two repairs fails.
        ipam_id = str(uuid.uuid5(uuid.NAMESPACE_OID, subnet_id))
        ipam_subnet = {'id': ipam_id, 'neutron_subnet_id': subnet_id}
        rows.insert_all(db, t.ipam_subnets, [ipam_subnet])
        pools = _new_rows(ipam_id, self.own)
        rows.insert_all(db, t.ipam_pools, pools)
        addresses = _addresses(db, t.addresses, subnet_id=subnet_id)
        common = {'ipam_subnet_id': ipam_id, 'status': 'ALLOCATED'}
        for batch in paging.batches(addresses):
            reserved = [{'ip_address': each, **common} for each in batch]
            rows.insert_all(db, t.reservations, reserved)
        return {
            'subnet': ipam_subnet,
            'pools': pools,
            'reservations': len(addresses),
            'digest': _digest(addresses),
        }

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        """Remove IPAM's record again.

        With no record Neutron hands out nothing, so no address is freed.
        """
        ipam_id = changes['subnet']['id']
        subnet_id = changes['subnet']['neutron_subnet_id']
        ipam_subnet = t.ipam_subnets.c.id == ipam_id
        if not (
            _hold(db, subnet_id)
            and rows.take(db, t.ipam_subnets, ipam_subnet)
            and _pools(_ipam_pools(db, ipam_id)) == _pools(changes['pools'])
            and changes['digest']
            == _digest(_addresses(db, t.reservations, ipam_subnet_id=ipam_id))
        ):
            raise exceptions.Refused(
                f'Subnet {subnet_id} is gone, or has been used since.'
            )
        rows.delete(db, t.ipam_subnets, ipam_subnet)
        return f'IPAM has no record of subnet {subnet_id} again.'
