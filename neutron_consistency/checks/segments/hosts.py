"""A host that is mapped to a segment, or ends a tunnel, has an agent."""

from __future__ import annotations

import collections
import contextlib
import json
from typing import AbstractSet, Iterable, Iterator

import sqlalchemy as sa

from neutron_consistency.actions import base as actions_base
from neutron_consistency.actions import hosts as actions
from neutron_consistency.actions import port_gate
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_ROWS_PER_PAGE = 10000
_MAPPINGS_PER_AGENT = 20
_AGENTS_PER_PAGE = 1000


def _agents(scan: base.Scan, column: sql.Column) -> Iterator[str]:
    rows = scan.rows(sql.select(column), t.agents.c.id, _AGENTS_PER_PAGE)
    return (row[0] for row in rows)


def _without_agent(scan: base.Scan, hosts: AbstractSet[str]) -> set[str]:
    known = {host.lower() for host in _agents(scan, t.agents.c.host)}
    return {
        host
        for host in hosts
        if host.lower() not in known and scan.scope.resource_id in (None, host)
    }


def _users_ports(scan: base.Scan) -> dict[str, int]:
    """Count the ports that are bound to each host, but not Neutron's own."""
    is_labelled = t.ports.c.device_owner.like(f'{terms.OF_NEUTRON}%')
    query = (
        sql.select(t.bindings.c.host, sa.func.count())
        .where(t.bindings.c.port_id == t.ports.c.id)
        .where(~sa.and_(is_labelled, port_gate.FITS_ITS_LABEL))
        .group_by(t.bindings.c.host)
    )
    if scan.scope.resource_id:
        host = sa.func.lower(t.bindings.c.host)
        query = query.where(host == scan.scope.resource_id.lower())
    counts: dict[str, int] = collections.Counter()
    for name, count in scan.rows(query, t.bindings.c.port_id, _ROWS_PER_PAGE):
        counts[name.lower()] += count
    return counts


class _HostCheck(base.Check):
    resource_type = 'host'

    def _applies(self, scan: base.Scan) -> bool:
        deployment.require_agent_on_every_host(scan.conf)
        # A host's findings are of no project and no network.
        return scan.scope._replace(resource_id=None).is_everything

    def _report(
        self,
        scan: base.Scan,
        host: str,
        what: str,
        evidence: object,
        removal: actions_base.Action,
        addresses: Iterable[str] = (),
    ) -> Finding:
        bound = scan.once('ports by host', lambda: _users_ports(scan))
        count = bound[host.lower()]
        return self.finding(
            (host,),
            text.sentences(
                f'Host {host} has no agent, but {what}.',
                f'{count} port(s) are still bound to it, so it may be in use. '
                'Start its agent, or move or delete those ports first.'
                if count
                else None,
            ),
            *([] if count else [removal]),
            resource_id=host,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(evidence),
            addresses=addresses,
        )


class StaleSegmentMapping(_HostCheck):
    name = 'host-stale-segment-mapping'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        if not self._applies(scan):
            return
        mapping = t.segment_hosts.c
        hosts = sql.select(mapping.host).distinct()
        mapped = (
            {scan.scope.resource_id}
            if scan.scope.resource_id
            else {row.host for row in self._read(scan, hosts)}
        )
        segments = collections.defaultdict(list)
        if stale := sorted(_without_agent(scan, mapped)):
            query = sql.select(*mapping).where(mapping.host.in_(stale))
            for row in self._read(scan, query):
                segments[row.host].append(row.segment_id)
        for host, ids in sorted(segments.items()):
            ids.sort()
            yield self._report(
                scan,
                host,
                f'is still mapped to {len(ids)} segment(s), such as {ids[0]}',
                ids,
                actions.RemoveSegmentMappings(host, ids),
            )

    def _read(self, scan: base.Scan, query: sql.Query) -> Iterator[sql.Row]:
        # Each page can name every host again, so pages grow with the hosts.
        count = sql.select(sa.func.count(t.agents.c.id))
        agents = scan.db.fetch(count)[0][0]
        size = max(_ROWS_PER_PAGE, _MAPPINGS_PER_AGENT * agents)
        return scan.rows(query, t.segment_hosts.c.segment_id, size)


class StaleTunnelEndpoint(_HostCheck):
    name = 'host-stale-tunnel-endpoint'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        if not self._applies(scan):
            return
        endpoints: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for kind, table in t.tunnel_endpoints.items():
            # The oldest agents did not say which host they were.
            query = sql.select(*table.c).where(table.c.host != '')
            for row in scan.rows(query, table.c.ip_address, _ROWS_PER_PAGE):
                endpoints[row.host][kind] = row.ip_address
        stale = _without_agent(scan, endpoints.keys())
        # After a host is renamed, its agent still ends tunnels there.
        in_use = set(_tunnel_addresses(scan)) if stale else set()
        for host in sorted(stale):
            unused = {
                kind: address
                for kind, address in endpoints[host].items()
                if address not in in_use
            }
            if unused:
                listed = ', '.join(f'{k} {a}' for k, a in unused.items())
                yield self._report(
                    scan,
                    host,
                    f'other hosts are still told to open tunnels to it '
                    f'({listed})',
                    unused,
                    actions.RemoveTunnelEndpoints(host, unused),
                    unused.values(),
                )


def _tunnel_addresses(scan: base.Scan) -> Iterator[str]:
    for configurations in _agents(scan, t.agents.c.configurations):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            yield str(json.loads(configurations)['tunneling_ip'])
