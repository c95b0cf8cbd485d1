"""The evidence of an API worker, which calls no other service."""

from __future__ import annotations

import datetime
from typing import Mapping

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables as own
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings

_TABLES = {
    kinds.FLOATING_IP: t.floating_ips,
    'network': t.networks,
    'port': t.ports,
    'router': t.routers,
    kinds.SECURITY_GROUP: t.security_groups,
    'subnet': t.subnets,
}


class Stored(evidence.Evidence):
    def __init__(
        self,
        read: findings.Read,
        conf: cfg.ConfigOpts,
        command_line: answer.CommandLine,
        has_tables: bool,
    ) -> None:
        super().__init__(conf, command_line)
        self._read, self._has_tables = read, has_tables

    def gather(
        self, path: Path, ids: dict[str, set[str]], host: str | None
    ) -> None:
        needed: list[str] = []
        if self.has_ovn:
            needed += evidence.OF_OVN
            needed += (
                evidence.METADATA if self.conf.ovn.ovn_metadata_enabled else ()
            )
        last = {}
        if self._has_tables:
            with self._read() as db:
                last, now = scans.by_check(db), clock.now(db)
                columns = schema.columns(db, own.findings)
                stored = store.find(db, _concerns(columns, path, ids))
                self._changed_at = _last_change(db, ids)
            self.doubtful = {
                f.id
                for f in stored
                if f.last_seen_at and self.is_outdated(f.last_seen_at)
            }
            self.found = [
                f._replace(record=f.record.as_of(f.record.version, now))
                for f in stored
            ]
        for check in needed:
            if check not in last or last[check].outcome != constants.OK:
                self.unread[check] = f'The last scan did not run {check}.'
        if self.has_ovn and not self.why_unread(*evidence.DRIFT):
            self.scanned_at = min(
                last[name].succeeded_at for name in evidence.DRIFT
            )


def _last_change(
    db: sql.Connection, ids: dict[str, set[str]]
) -> datetime.datetime | None:
    times = []
    for kind, table in _TABLES.items():
        query = sql.select(t.attributes.c.updated_at).where(
            t.attributes.c.id == table.c.standard_attr_id
        )
        times += [r[0] for r in paging.among(db, query, table.c.id, ids[kind])]
    return max(filter(None, times), default=None)


def _concerns(
    columns: Mapping[str, sql.Column], path: Path, ids: dict[str, set[str]]
) -> sql.Condition:
    every = {ovn.DROP_GROUP}.union(*ids.values())
    conditions: list[sql.Condition] = [
        columns['resource_id'].in_(sorted(every))
    ]
    # A rival has another id, and the port of metadata is not on the path.
    floating = path.floating_ip and path.floating_ip.floating_ip_address
    for address in filter(None, (path.address, floating)):
        is_left = columns['check_name'] == fault.LEFTOVER
        conditions.append(is_left & columns['detail'].contains(f' {address} '))
    if path.network:
        is_here = columns['network_id'] == path.network.id
        conditions.append(
            columns['check_name'].in_(evidence.METADATA) & is_here
        )
    checks = (*evidence.OF_NEUTRON, *evidence.OF_OVN, *evidence.METADATA)
    return columns['check_name'].in_(checks) & sa.or_(*conditions)
