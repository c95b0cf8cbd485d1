"""ovn-northd passes the northbound rows on to the chassis."""

from __future__ import annotations

import time
from typing import Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ovn import drift
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn.client import Ovn
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

NORTHD = 'ovn-northd'
REMEDY = 'Start ovn-northd. If it runs, see its log and its load.'
# A northd that runs gets this many pauses to catch up.
_READINGS, _SECONDS_BETWEEN_READINGS = 10, 0.5
_NEWEST = 5


class NorthdBehind(drift.OvnCheck):
    name = 'ovn-northd-behind'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        drift.require_our_database(scan)
        if not northd.counters(scan.cloud.ovn).has_run:
            raise exceptions.NotApplicable('ovn-northd has never run here')
        ids = scan.only(kinds.PORT) if scan.is_narrow else scan.db.ask(newest)
        if left := lasting_backlog(scan.cloud.ovn, ids):
            yield self.finding(
                (),
                f'{described(left)} {REMEDY}',
                resource_id=NORTHD,
                addresses=left.floating_addresses,
                touches=left.new_ports,
            )._replace(resource_type='daemon')


def newest(db: sql.Connection) -> set[str]:
    """Return the ports that changed last, or whose floating IP did.

    If northd has missed any change, it has missed the last ones.
    """
    ids: set[str] = set()
    for table, column in (t.ports, 'id'), (t.floating_ips, 'fixed_port_id'):
        port_id = table.c[column]
        query = sql.select(port_id).where(
            port_id.isnot(None),
            table.c.standard_attr_id == t.attributes.c.id,
            t.attributes.c.updated_at.isnot(None),
        )
        query = query.order_by(t.attributes.c.updated_at.desc()).limit(_NEWEST)
        ids.update(id for (id,) in db.execute(query))
    return ids


def lasting_backlog(client: Ovn, port_ids: set[str]) -> northd.Backlog:
    left = northd.backlog(client, port_ids)
    for _ in range(_READINGS):
        if not left:
            break
        time.sleep(_SECONDS_BETWEEN_READINGS)
        left = left.still(northd.backlog(client, port_ids))
    return left


def described(left: northd.Backlog) -> str:
    signs = [
        *(f'floating IP {each}' for each in sorted(left.floating_addresses)),
        *(f'port {id}' for id in sorted(left.new_ports)),
        *(f'a change of port {id}' for id in sorted(left.changed_ports)),
        *["Neutron's last question to its agents"] * bool(left.counter),
    ]
    return (
        'ovn-northd is stopped or far behind, so no change takes effect. The '
        f'southbound database lacks {text.listed(signs, 3)}.'
    )
