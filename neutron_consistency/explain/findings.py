"""The findings that concern an explanation: scanned now, or stored."""

from __future__ import annotations

import re
from typing import Callable, ContextManager, Iterable, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import record as record_module
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables as own
from neutron_consistency.explain import answer
from neutron_consistency.explain.steps import Steps
from neutron_consistency.reconciler import scanning

# These read the whole cloud, and what they find blocks no delete.
_LEFT_OUT = {'ipam-orphan-subnet', 'segment-unreserved-id'}
# Columns with a port's id, each with one that names its subnet or router.
_SUBNET_KEYS = [(t.addresses.c.port_id, t.addresses.c.subnet_id)]
_ROUTER_KEYS = [
    (t.router_ports.c.port_id, t.router_ports.c.router_id),
    (t.ports.c.id, t.ports.c.device_id),
]

Read = Callable[[], ContextManager['sql.Connection']]


class _NarrowScan(base.Scan):
    """Its pages have only the steps' ports, and what those are in."""

    is_narrow = True

    def __init__(
        self,
        cloud: cloud_module.Cloud,
        scope: finding.Scope,
        ids: dict[str, set[str]],
    ) -> None:
        super().__init__(cloud, scope)
        self._ids = ids

    def pages(self, key: sql.Column, size: int) -> Iterator[sql.Condition]:
        if key is t.ipam_subnets.c.id:
            key = t.ipam_subnets.c.neutron_subnet_id
        name = key.table.name.rstrip('s') if key.name == 'id' else key.name
        kind = name.replace('neutron_', '').replace('_id', '')
        if kind not in self._ids:
            return super().pages(key, size)
        return map(key.in_, paging.batches(sorted(self._ids[kind])))


class Scanner:
    """Runs the checks of the resources in question, on those alone."""

    def __init__(self, cloud: cloud_module.Cloud) -> None:
        self._cloud = cloud
        # Without their findings: which checks did not run, and why.
        self.results: list[scanning.Result] = []

    def __call__(
        self, subject: answer.Item, steps: Steps
    ) -> list[answer.Known]:
        needless = _needless(steps)
        found = [
            each
            for resource_type, scan in self._scans(subject, steps).items()
            for each in self._scan(resource_type, scan, needless)
            if _concerns(each.subject, subject, steps)
        ]
        return self._with_records(found)

    def of_addresses(self, subnet_id: str) -> list[answer.Known]:
        """The leaked and the unreserved addresses of one subnet."""
        checks = (answer.LEAKED, answer.UNRESERVED)
        scope = finding.Scope(subnet_id=subnet_id)
        found = []
        for result in scanning.scan(self._cloud, checks, scope):
            if result.outcome == constants.FAILED:
                raise exceptions.Unknown(result.note)
            self.results.append(result._replace(findings=[]))
            found.extend(result.findings)
        return self._with_records(found)

    def _scans(
        self, subject: answer.Item, steps: Steps
    ) -> dict[str, base.Scan]:
        """By the type of resource that their checks report."""
        kind, id = subject.resource_type, subject.resource_id
        project_id = text.parse_project(id) if kind == 'project' else None
        # Not narrow: the evidence about a host or a project can be anywhere.
        whole = finding.Scope(project_id, resource_id=id)
        scans = {kind: base.Scan(self._cloud, whole)}

        ids = {
            'port': set(steps.ports),
            'subnet': {*steps.subnets, *self._of(steps.ports, _SUBNET_KEYS)},
            'router': set(self._of(steps.ports, _ROUTER_KEYS)),
            'network': {*steps.ports.values(), *steps.subnets.values()},
        }
        scopes = {}
        if kind == 'network':
            ids[kind].add(id)
            scopes[kind] = finding.Scope(network_id=id)
        if steps.ports:
            scopes['port'] = finding.Scope(port_id=_only(steps.ports))
        if steps.subnets:
            scopes['subnet'] = finding.Scope(
                network_id=_only(set(steps.subnets.values())),
                subnet_id=_only(steps.subnets),
            )
        for resource_type, scope in scopes.items():
            scans[resource_type] = _NarrowScan(self._cloud, scope, ids)
        return scans

    def _of(
        self,
        port_ids: Iterable[str],
        keys: Iterable[tuple[sql.Column, sql.Column]],
    ) -> Iterator[str]:
        for batch in paging.batches(port_ids):
            for port_id, wanted in keys:
                query = sql.select(wanted).where(port_id.in_(batch)).distinct()
                yield from (row[0] for row in self._cloud.db.fetch(query))

    def _scan(
        self, resource_type: str, scan: base.Scan, needless: set[str]
    ) -> list[finding.Finding]:
        found: list[finding.Finding] = []
        for name, check in registry.all_checks().items():
            if check.resource_type == resource_type and name not in needless:
                result = scanning.run(name, scan)
                found += result.findings
                self.results.append(result._replace(findings=[]))
        return found

    def _with_records(
        self, found: list[finding.Finding]
    ) -> list[answer.Known]:
        return [
            _known(each, record)
            for each, record in scanning.with_records(self._cloud, found)
        ]


def stored(
    read: Read, subject: answer.Item, steps: Steps
) -> list[answer.Known]:
    """What the last scan saw. This calls no other service."""
    if not steps.context.has_tables:
        return []
    columns = own.findings.c
    conditions: list[sql.Condition] = [
        column.in_(batch)
        for column, ids in (
            (columns.port_id, steps.ports),
            (columns.subnet_id, steps.subnets),
        )
        for batch in paging.batches(ids)
    ]
    with read() as db:
        resource_id = schema.columns(db, own.findings)['resource_id']
        conditions.append(resource_id == subject.resource_id)
        now = clock.now(db)
        found = {
            each.subject.finding_id: each
            for condition in conditions
            for each in store.find(db, condition)
        }
        port_ids = {f.subject.port_id for f in found.values()} - {None}
        revisions = {
            port.id: port.revision
            for batch in paging.batches(port_ids)
            for port in ports.find(db, t.ports.c.id.in_(batch))
        }
    return [
        _known(f, f.record.as_of(f.record.version, now))
        for f in found.values()
        if _concerns(f.subject, subject, steps) and not _is_stale(f, revisions)
    ]


def _is_stale(
    found: record_module.StoredFinding, revisions: dict[str, int]
) -> bool:
    """A port that has changed since the scan may have a new user."""
    seen = re.match(r'\d{1,9}(?=[ +.])', found.record.version)
    if not seen or found.record.is_dismissed:
        return False
    return revisions.get(found.subject.port_id or '') not in (
        None,
        int(seen[0]),
    )


def _needless(steps: Steps) -> set[str]:
    """The steps have already seen whether IPAM has a record of each subnet."""
    if steps.lacks_ipam_record:
        return _LEFT_OUT
    return {*_LEFT_OUT, answer.MISSING_SUBNET}


def _only(ids: Iterable[str]) -> str | None:
    first, *others = ids
    return None if others else first


def _concerns(
    found: record_module.Subject, subject: answer.Item, steps: Steps
) -> bool:
    resource = (found.resource_type, (found.resource_id or '').lower())
    return (
        resource == (subject.resource_type, subject.resource_id.lower())
        or (found.resource_type == 'port' and resource[1] in steps.ports)
        or (found.resource_type == 'subnet' and resource[1] in steps.subnets)
    )


def _known(
    found: finding.Finding | record_module.StoredFinding,
    record: record_module.Record,
) -> answer.Known:
    subject = found.subject
    if isinstance(found, finding.Finding):
        must_choose, may_be_in_use = found.must_choose, found.may_be_in_use
    else:
        must_choose = not found.record.verb
        may_be_in_use = finding.says_in_use(subject.detail)
    return answer.Known(
        subject.finding_id,
        subject.check,
        subject.resource_type,
        subject.resource_id,
        subject.detail,
        found.repair_class,
        found.verbs,
        record.state,
        record.reason,
        must_choose,
        may_be_in_use,
        **subject.place,
    )
