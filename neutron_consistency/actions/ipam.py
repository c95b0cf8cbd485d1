"""These actions change the internal IPAM driver's tables."""

from __future__ import annotations

from oslo_config import cfg

from neutron_consistency.actions import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t


class _AddressAction(base.SqlAction):
    tests_everything = True
    __slots__ = ('row',)

    def __init__(self, row: reservations.Reservation) -> None:
        self.row = row

    @staticmethod
    def _refusal(
        db: sql.Connection, row: reservations.Reservation, otherwise: str
    ) -> exceptions.Refused:
        port_id = reservations.holder(db, row)
        why = f'port {port_id} has it' if port_id else otherwise
        return exceptions.Refused(f'{row.ip_address} was left alone: {why}.')


class ReleaseAddress(_AddressAction):
    name = 'release-address'
    verb = 'release'
    __slots__ = ()

    def frees(self, db: sql.Connection) -> list[base.Claim]:
        subnet = rows.get(db, t.subnets, id=self.row.subnet_id)
        address = self.row.ip_address
        return [base.Address(subnet.network_id, address)] if subnet else []

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not reservations.release(db, self.row):
            raise exceptions.Gone('A port has it now, or it is free.')
        return self.row._asdict()

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row = reservations.Reservation(**changes)
        if not reservations.reserve(db, row, held=False):
            raise cls._refusal(
                db, row, 'it is reserved again, or its subnet is gone'
            )
        return f'{row.ip_address} is reserved again.'


class ReserveAddress(_AddressAction):
    """If this races with the port's delete, it can at worst leave a leak."""

    name = 'reserve-address'
    verb = 'reserve'
    __slots__ = ()

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        if not reservations.reserve(db, self.row, held=True):
            raise exceptions.Gone('No port has it now, or it is reserved.')
        return self.row._asdict()

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row = reservations.Reservation(**changes)
        if not reservations.release(db, row):
            raise cls._refusal(db, row, 'it is free already')
        return f'{row.ip_address} is free again.'


class RemoveIpamSubnet(base.SqlAction):
    name = 'remove-ipam-subnet'
    verb = 'remove'
    tests_everything = True

    def __init__(self, ipam_subnet_id: str, subnet_id: str | None) -> None:
        self.row = {'id': ipam_subnet_id, 'neutron_subnet_id': subnet_id}

    def apply(self, db: sql.Connection, conf: cfg.ConfigOpts) -> base.Changes:
        changes: base.Changes = {'subnet': self.row}
        # The foreign keys' cascade takes these.
        for key, table in _CHILDREN.items():
            owned = table.c.ipam_subnet_id == self.row['id']
            changes[key] = rows.take(db, table, owned)
        this = rows.matching(t.ipam_subnets, **self.row)
        if not rows.delete(db, t.ipam_subnets, this, ~_has_subnet(self.row)):
            raise exceptions.Gone('The record is gone, or its subnet exists.')
        return changes

    @classmethod
    def undo(
        cls, db: sql.Connection, conf: cfg.ConfigOpts, changes: base.Changes
    ) -> str:
        row, table = changes['subnet'], t.ipam_subnets
        absent = ~rows.exists(table, id=row['id'])
        if not rows.insert_if(db, table, row, absent, ~_has_subnet(row)):
            raise exceptions.Refused(
                f'Subnet {row["neutron_subnet_id"]} or its record exists.'
            )
        for key, child in _CHILDREN.items():
            rows.insert_all(db, child, changes[key])
        return f"IPAM's record of subnet {row['neutron_subnet_id']} is back."


_CHILDREN = {'pools': t.ipam_pools, 'reservations': t.reservations}


def _has_subnet(row: dict[str, str | None]) -> sql.Condition:
    return rows.exists(t.subnets, id=row['neutron_subnet_id'])
