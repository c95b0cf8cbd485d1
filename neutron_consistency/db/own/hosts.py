"""This table shows which hosts run the guards, since any other still leaks."""

from __future__ import annotations

import collections
import datetime
import json
import re
from typing import Any, NamedTuple, Sequence

from neutron_consistency.common.skipping import Reason
from neutron_consistency.common.skipping import Skipped
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables

_t = tables.hosts
_LENGTH = 255
_BULK_GUARDS = ('bulk-ports', 'fence')
# The guards column has the guards' names and then notes, separated by commas.
# Released versions write a note as "skipped (REASON: SEAM): NAME NAME".
_NOTE = re.compile(
    r'\w+ \((?P<reason>.*?)(?:: (?P<seam>\w+))?\): (?P<names>.*)'
)


class Host(NamedTuple):
    name: str
    version: str
    guards: list[str]
    skipped: list[Skipped]
    last_seen_at: datetime.datetime = datetime.datetime.min
    config_files: Sequence[str] = ()

    def summary(self) -> list[str]:
        """Return the guards' names, and notes on why others do not run."""
        notes = collections.defaultdict(list)
        for name, reason, seam in self.skipped:
            verb = 'stopped' if name in _BULK_GUARDS else 'skipped'
            detail = f': {seam}' if seam else ''
            notes[f'{verb} ({reason.value}{detail})'].append(name)
        return self.guards + [
            f'{why}: {" ".join(names)}' for why, names in notes.items()
        ]


def announce(
    db: sql.Connection, host: Host, bulk_guard_works: bool | None = None
) -> None:
    """Store the host's row.

    :param bulk_guard_works: Only a process that has served a bulk create knows
        this. Any other passes None, which keeps the stored answer.
    """
    if bulk_guard_works is None:
        this = schema.select(db, _t).where(_t.c.host == host.name)
        stored = map(
            _host, map(sql.as_dict, db.execute(this.with_for_update()))
        )
        bulk_guard_works = not any(
            each.guard in _BULK_GUARDS
            for old in stored
            for each in old.skipped
        )
    if not bulk_guard_works:
        host = _without_bulk(host)
    if len(','.join(host.summary())) > _LENGTH:
        brief = [each._replace(seam=None) for each in host.skipped]
        host = host._replace(skipped=brief)
    values = {
        'version': host.version,
        'guards': ','.join(host.summary()),
        'last_seen_at': clock.Now(),
        'config_files': json.dumps(host.config_files),
    }
    rows.put(db, _t, {'host': host.name}, **schema.storable(db, _t, values))


def _without_bulk(host: Host) -> Host:
    stopped = [name for name in host.guards if name in _BULK_GUARDS]
    return host._replace(
        guards=[name for name in host.guards if name not in stopped],
        skipped=host.skipped
        + [Skipped(name, Reason.UNKNOWN_BULK) for name in stopped],
    )


def known(db: sql.Connection) -> list[Host]:
    found = db.execute(schema.select(db, _t).order_by(_t.c.host))
    return [_host(sql.as_dict(row)) for row in found]


def _host(row: dict[str, Any]) -> Host:
    paths = json.loads(row['config_files'] or '[]')
    host = Host(
        row['host'], row['version'], [], [], row['last_seen_at'], paths
    )
    for part in filter(None, row['guards'].split(',')):
        if note := _NOTE.fullmatch(part):
            host.skipped.extend(
                Skipped(name, Reason(note['reason']), note['seam'])
                for name in note['names'].split()
            )
        else:
            host.guards.append(part)
    return host


def purge(db: sql.Connection, cutoff: datetime.datetime) -> None:
    db.execute(_t.delete().where(_t.c.last_seen_at < cutoff))
