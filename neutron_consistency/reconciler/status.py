"""The reconciler's status, for the command line, the API and the metrics."""

from __future__ import annotations

from typing import Any

import neutron_consistency
from neutron_consistency import constants
from neutron_consistency import text
from neutron_consistency.checks import registry
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema


def read(db: sql.Connection) -> dict[str, Any]:
    present = schema.is_present(db)
    rows = scans.by_check(db) if present else {}
    counts = store.counts(db) if present else {}
    scanned = [row for row in rows.values() if row.scanned_at]
    last = max(scanned, key=lambda row: row.scanned_at, default=None)
    return {
        'version': neutron_consistency.__version__,
        'schema': 'current' if present else 'missing',
        'last_scan_at': text.timestamp(last.scanned_at) if last else None,
        'last_scan_by': last.scanned_by if last else None,
        'last_good_scan_at': _last_good_scan(scanned),
        'brake': any(row.braked for row in rows.values()),
        'checks': [
            _check(name, rows.get(name), counts) for name in registry.CHECKS
        ],
        'hosts': [_host(row) for row in (hosts.known(db) if present else [])],
    }


def _last_good_scan(rows: list[Any]) -> str | None:
    """Every check that applies has succeeded since then."""
    ran = (constants.OK, constants.FAILED)
    moments = [row.succeeded_at for row in rows if row.outcome in ran]
    return text.timestamp(min(moments)) if moments and all(moments) else None


def _check(
    name: str, row: Any, counts: dict[tuple[str, str], int]
) -> dict[str, Any]:
    return {
        'check': name,
        'outcome': row and row.outcome,
        'note': row and row.note,
        'succeeded_at': text.timestamp(row and row.succeeded_at),
        'findings': {s: counts.get((name, s), 0) for s in constants.STATES},
        'repairs': row.repairs if row else 0,
        'failures': row.failures if row else 0,
        'braked': row.braked if row else 0,
    }


def _host(row: Any) -> dict[str, Any]:
    return {
        'host': row.host,
        'version': row.version,
        'guards': row.guards.split(',') if row.guards else [],
        'last_seen_at': text.timestamp(row.last_seen_at),
    }
