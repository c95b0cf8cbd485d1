"""This module finds the findings that concern an explanation."""

from __future__ import annotations

import re
from typing import Callable, ContextManager, Iterable, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.nova import bindings
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables as own
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import balancers
from neutron_consistency.explain.steps import Steps
from neutron_consistency.reconciler import scanning

# These read the whole cloud, and what they find blocks no delete.
_LEFT_OUT = {'ipam-orphan-subnet', 'segment-unreserved-id'}
# Each pair has a column with a port's id, and one with its subnet or router.
_SUBNET_KEYS = [(t.addresses.c.port_id, t.addresses.c.subnet_id)]
_ROUTER_KEYS = [
    (t.router_ports.c.port_id, t.router_ports.c.router_id),
    (t.ports.c.id, t.ports.c.device_id),
]
# The version of a port's finding begins with this. OVN's have a longer hash.
_PORT_REVISION = re.compile(r'\d{1,15}(?=[ +])')

Read = Callable[[], ContextManager['sql.Connection']]


class Scanner(scanning.Scanner):
    """This scanner runs the checks on only the resources in question."""

    def __call__(self, subject: answer.Item, steps: Steps) -> list[Finding]:
        found = [
            each
            for selection in self._selections(subject, steps)
            for each in self.findings(selection)
            if _concerns(each, subject, steps)
        ]
        try:
            balancers.mark_vips(base.Scan(self._cloud, finding.Scope()), steps)
        except exceptions.Unknown as error:
            is_skipped = isinstance(error, exceptions.MissingRole)
            word = constants.SKIPPED if is_skipped else constants.FAILED
            why, now = text.printable(error), self._cloud.db.now()
            self.results.append(
                scanning.Result('the VIPs', word, word, why, now, [])
            )
        return found

    def of_addresses(self, subnet_id: str) -> list[Finding]:
        """Return the leaked and the unreserved addresses of one subnet."""
        selection = scanning.Selection(
            (answer.LEAKED, answer.UNRESERVED),
            finding.Scope(subnet_id=subnet_id),
            are_named=True,
        )
        found = list(self.findings(selection))
        for result in self.results:
            if result.outcome == constants.FAILED:
                raise exceptions.Unknown(result.note)
        return found

    def _selections(
        self, subject: answer.Item, steps: Steps
    ) -> Iterator[scanning.Selection]:
        """Yield a selection for each type of resource that checks report."""
        kind, id = subject.resource_type, subject.resource_id
        project_id = text.parse_project(id) if kind == 'project' else None
        ids = {
            'port': set(steps.ports),
            'subnet': {*steps.subnets, *self._of(steps.ports, _SUBNET_KEYS)},
            'router': set(self._of(steps.ports, _ROUTER_KEYS)),
            'network': {*steps.ports.values(), *steps.subnets.values()},
        }
        narrow = {}
        if kind == 'network':
            ids[kind].add(id)
            narrow[kind] = finding.Scope(network_id=id)
        if steps.ports:
            narrow['port'] = finding.Scope(port_id=_only(steps.ports))
        if steps.subnets:
            narrow['subnet'] = finding.Scope(
                network_id=_only(set(steps.subnets.values())),
                subnet_id=_only(steps.subnets),
            )
        # The evidence about a host or a project can be anywhere.
        whole = finding.Scope(project_id, resource_id=id)
        needless = _needless(steps)
        if kind != 'port':
            # These could list all of Nova's servers, and block no delete.
            needless = needless | bindings.NAMES
        for reported, scope in {kind: whole, **narrow}.items():
            checks = [
                name
                for name, check in registry.all_checks().items()
                if check.resource_type == reported and name not in needless
            ]
            only = ids if reported in narrow else None
            yield scanning.Selection(checks, scope, only=only)

    def _of(
        self,
        port_ids: Iterable[str],
        keys: Iterable[tuple[sql.Column, sql.Column]],
    ) -> Iterator[str]:
        for batch in paging.batches(port_ids):
            for port_id, wanted in keys:
                query = sql.select(wanted).where(port_id.in_(batch)).distinct()
                yield from (row[0] for row in self._cloud.db.fetch(query))


def stored(read: Read, subject: answer.Item, steps: Steps) -> list[Finding]:
    """Return what the last scan saw. This calls no other service."""
    if not steps.context.has_tables:
        return []
    columns = own.findings.c
    conditions: list[sql.Condition] = [
        column.in_(batch)
        for column, ids in (
            (columns.port_id, steps.ports),
            (columns.subnet_id, steps.subnets),
        )
        for batch in paging.batches(ids, 5000)
    ]
    with read() as db:
        resource_id = schema.columns(db, own.findings)['resource_id']
        conditions.append(resource_id == subject.resource_id)
        return _current(db, conditions, lambda f: _concerns(f, subject, steps))


def of_ports(read: Read, steps: Steps) -> list[Finding]:
    """Return only the ports' stored findings. A subnet can have thousands."""
    key = own.findings.c.port_id
    conditions = (key.in_(batch) for batch in paging.batches(steps.ports))
    with read() as db:
        return _current(db, conditions, lambda f: f.resource_type == 'port')


def _current(
    db: sql.Connection,
    conditions: Iterable[sql.Condition],
    is_wanted: Callable[[Finding], bool],
) -> list[Finding]:
    now = clock.now(db)
    found = {
        each.id: each
        for condition in conditions
        for each in store.find(db, condition)
    }
    port_ids = {f.port_id for f in found.values()} - {None}
    revisions = {
        port.id: port.revision
        for batch in paging.batches(port_ids)
        for port in ports.find(db, t.ports.c.id.in_(batch))
    }
    return [
        f._replace(record=f.record.as_of(f.record.version, now))
        for f in found.values()
        if is_wanted(f) and not _is_stale(f, revisions)
    ]


def _is_stale(found: Finding, revisions: dict[str, int]) -> bool:
    """Return whether the port has changed, and so may have a new user."""
    seen = _PORT_REVISION.match(found.record.version)
    if not seen or found.resource_type != 'port' or found.is_dismissed:
        return False
    return revisions.get(found.port_id or '') not in (None, int(seen[0]))


def _needless(steps: Steps) -> set[str]:
    """Return the checks whose findings the steps already rule out."""
    if steps.lacks_ipam_record:
        return _LEFT_OUT
    return {*_LEFT_OUT, answer.MISSING_SUBNET}


def _only(ids: Iterable[str]) -> str | None:
    first, *others = ids
    return None if others else first


def _concerns(found: Finding, subject: answer.Item, steps: Steps) -> bool:
    resource = (found.resource_type, (found.resource_id or '').lower())
    return (
        resource == (subject.resource_type, subject.resource_id.lower())
        or (found.resource_type == 'port' and resource[1] in steps.ports)
        or (found.resource_type == 'subnet' and resource[1] in steps.subnets)
    )
