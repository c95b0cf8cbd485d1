"""An API worker calls no other service, so it reads the last scan."""

from __future__ import annotations

import datetime

from oslo_config import cfg
import sqlalchemy as sa

from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables as own
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.diagnose import evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.explain import findings


class Stored(evidence.Evidence):
    def __init__(
        self,
        read: findings.Read,
        conf: cfg.ConfigOpts,
        command_line: CommandLine,
        has_tables: bool,
    ) -> None:
        super().__init__(read, conf, command_line)
        self._has_tables = has_tables
        self._changed_at: datetime.datetime | None = None

    def read_last_scan(self, path: Path) -> None:
        """Find out which checks have run, and whether the path is newer."""
        last = self.ask(scans.by_check) if self._has_tables else {}
        needed: list[str] = []
        if self.has_ovn:
            needed += evidence.OVN_CHECKS + evidence.HOST_CHECKS
        if self.has_ovn and self.conf.ovn.ovn_metadata_enabled:
            needed += evidence.METADATA
        for check in needed:
            if check not in last or last[check].outcome != constants.OK:
                self.unanswered[check] = f'The last scan did not run {check}.'
        self._changed_at = self.ask(_last_change, evidence.resource_ids(path))
        if self.has_ovn and not self.why_unanswered(*evidence.DRIFT):
            self.scanned_at = min(
                last[name].succeeded_at for name in evidence.DRIFT
            )
            self.has_changed_since_scan = self._is_outdated(self.scanned_at)

    def gather(self, path: Path) -> None:
        """Load the path's stored findings, and note which are out of date."""
        self.read_last_scan(path)
        if not self._has_tables:
            return
        with self.read() as db:
            stored, now = store.find(db, _concerns(db, path)), clock.now(db)
        # A dismissal may have expired since the last scan.
        self.found = [
            f._replace(record=f.record.as_of(f.record.version, now))
            for f in stored
        ]
        self.outdated_ids = {
            f.id for f in stored if self._is_outdated(f.last_seen_at)
        }

    def _is_outdated(self, seen_at: datetime.datetime | None) -> bool:
        changed_at = self._changed_at
        return bool(changed_at and seen_at and changed_at >= seen_at)


def _last_change(
    db: sql.Connection, ids: dict[str, set[str]]
) -> datetime.datetime | None:
    times = []
    # A change of an address group's addresses has no time of its own.
    for kind in ids.keys() - {kinds.ADDRESS_GROUP}:
        table = kind_tables.TABLE[kind]
        query = sql.select(t.attributes.c.updated_at).where(
            t.attributes.c.id == table.c.standard_attr_id
        )
        times += [r[0] for r in paging.among(db, query, table.c.id, ids[kind])]
    return max(filter(None, times), default=None)


def _concerns(db: sql.Connection, path: Path) -> sql.Condition:
    columns = schema.columns(db, own.findings)
    every = {ovn.DROP_GROUP}.union(*evidence.resource_ids(path).values())
    conditions: list[sql.Condition] = [
        columns['resource_id'].in_(sorted(every)),
        columns['check_name'].in_([*evidence.HOST_CHECKS, evidence.NORTHD]),
    ]
    # A row of another resource may answer for one of the packet's addresses.
    floating = path.floating_ip and path.floating_ip.floating_ip_address
    wanted = map(addresses.canonical, filter(None, (path.address, floating)))
    is_rival = columns['check_name'].in_([fault.LEFTOVER, fault.DIFFERENT])
    conditions.append(is_rival & store.mentions(db, *filter(None, wanted)))
    if path.network:
        is_here = columns['network_id'] == path.network.id
        conditions.append(
            columns['check_name'].in_(evidence.METADATA) & is_here
        )
    checks = (
        *evidence.NEUTRON_CHECKS,
        *evidence.OVN_CHECKS,
        *evidence.HOST_CHECKS,
        *evidence.METADATA,
    )
    return columns['check_name'].in_(checks) & sa.or_(*conditions)
