"""An L3 agent has one gateway port on each external network."""

from __future__ import annotations

import collections
from typing import Iterator

from neutron_consistency.actions import port_gate
from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_AGENTS_PER_PAGE = 100
_ACTIVE = 'it is ACTIVE, so the agent may be using it'
_port = t.ports.c


def _worth(row: sql.Row) -> tuple[bool, bool, int]:
    """Rank a port.

    The best is Neutron's own, then the one in use, then the oldest.
    """
    is_active = row.status == terms.ACTIVE
    return not row.project_id, is_active, -row.standard_attr_id


class SurplusAgentGateway(base.PortCheck):
    name = 'port-surplus-agent-gateway'
    finds_unused_ports = True

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_l3_tables(scan.conf)
        query = sql.select(*_port).where(
            _port.device_owner == terms.AGENT_GATEWAY,
            _port.device_id == t.agents.c.id,
        )
        if scan.scope.network_id:
            query = query.where(_port.network_id == scan.scope.network_id)
        for page in scan.pages(t.agents.c.id, _AGENTS_PER_PAGE):
            with scan.db.read() as db:
                groups = collections.defaultdict(list)
                for row in db.execute(query.where(page)):
                    groups[row.device_id, row.network_id].append(row)
                found = [
                    each
                    for group in groups.values()
                    for each in self._surplus(scan, db, group)
                ]
            yield from found

    def _surplus(
        self, scan: base.Scan, db: sql.Connection, group: list[sql.Row]
    ) -> Iterator[Finding]:
        *others, kept = sorted(group, key=_worth)
        for row in others:
            port = ports.get(db, row.id)
            facts = port_gate.facts(db, [row.id]).get(row.id)
            if not (port and facts):
                continue  # SQLite keeps no snapshot
            is_active = row.status == terms.ACTIVE
            found = self.port_finding(
                scan,
                port,
                f'Port {port.id} is a second gateway port of L3 agent '
                f'{port.device_id} on network {port.network_id}, beside '
                f'{kept.id}.',
                actions.DeletePort(port),
                repair_class=constants.APPROVAL,
                must_choose=is_active or bool(facts.signs),
                touches=[port.device_id, kept.id],
            )._replace(revision=f'{port.revision}.{kept.id[:8]}')
            yield found.doubted([_ACTIVE]) if is_active else found
