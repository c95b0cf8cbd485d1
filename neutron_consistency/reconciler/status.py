"""This module reads the status, for the command, the API and the metrics."""

from __future__ import annotations

from typing import Any

import neutron_consistency
from neutron_consistency.checks.engine import registry
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema


def read(db: sql.Connection) -> dict[str, Any]:
    state = schema.state(db)
    present = state != schema.MISSING
    rows = scans.by_check(db) if present else {}
    counts = store.counts(db) if present else {}
    scanned = [row for row in rows.values() if row.scanned_at]
    last = max(scanned, key=lambda row: row.scanned_at, default=None)
    return {
        'version': neutron_consistency.__version__,
        'schema': state,
        'last_scan_at': text.timestamp(last.scanned_at) if last else None,
        'last_scan_by': last.scanned_by if last else None,
        'last_good_scan_at': _last_good_scan(rows),
        'brake': any(row.braked for row in rows.values()),
        'checks': [
            _check(name, rows.get(name), counts)
            for name in registry.all_checks()
        ],
        'hosts': [_host(row) for row in (hosts.known(db) if present else [])],
    }


def _last_good_scan(rows: dict[str, sql.Row]) -> str | None:
    """Return the time since which every check that applies has succeeded."""
    idle = (constants.SKIPPED, constants.DISABLED)
    moments = [
        row and row.succeeded_at
        for row in map(rows.get, registry.all_checks())
        if not (row and row.outcome in idle)
    ]
    times = [moment for moment in moments if moment]
    return text.timestamp(min(times)) if times and all(moments) else None


def _check(
    name: str, row: sql.Row | None, counts: dict[tuple[str, str], int]
) -> dict[str, Any]:
    return {
        'check': name,
        'outcome': row and row.outcome,
        'note': row and row.note,
        'succeeded_at': text.timestamp(row.succeeded_at) if row else None,
        'findings': {s: counts.get((name, s), 0) for s in constants.STATES},
        'repairs': row.repairs if row else 0,
        'failures': row.failures if row else 0,
        'braked': row.braked if row else 0,
    }


def _host(host: hosts.Host) -> dict[str, Any]:
    return {
        'host': host.name,
        'version': host.version,
        'guards': host.summary(),
        'skipped': [
            {'guard': guard, 'reason': reason.value, 'seam': seam}
            for guard, reason, seam in host.skipped
        ],
        'last_seen_at': text.timestamp(host.last_seen_at),
    }
