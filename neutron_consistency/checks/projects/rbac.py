"""An RBAC entry's target is everyone, or the id of a project that exists."""

from __future__ import annotations

import collections
from typing import Iterator, NamedTuple

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.projects import deleted
from neutron_consistency.checks.projects import holdings
from neutron_consistency.clients import keystone as client
from neutron_consistency.common import commands
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.common.shell import Command
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.own.finding import Finding

_ENTRIES_PER_PAGE = 5000


class _Entry(NamedTuple):
    kind: str
    id: str
    project_id: str | None
    object_id: str
    target: str


def _entries(scan: base.Scan) -> list[_Entry]:
    return scan.once('RBAC entries', lambda: list(_read(scan)))


def _read(scan: base.Scan) -> Iterator[_Entry]:
    for kind, target in scan.db.ask(x.rbac_targets).items():
        c = x.RBAC[kind].c
        query = sql.select(c.id, c.project_id, c.object_id, target)
        for row in scan.rows(
            query.where(target != '*'), c.id, _ENTRIES_PER_PAGE
        ):
            yield _Entry(kind, *row)


class _RbacCheck(base.Check):
    resource_type = 'rbac-policy'

    def report(self, entry: _Entry, wrong: str, fix: Command) -> Finding:
        return self.finding(
            (entry.id,),
            f'RBAC entry {entry.id} shares {entry.kind} {entry.object_id} '
            f'with {wrong} {fix}',
            resource_id=entry.id,
            revision=finding.derive_id(entry.target),
            project_id=entry.project_id,
            network_id=entry.object_id if entry.kind == 'network' else None,
            touches=[entry.object_id],
            commands=[fix],
        )


class TargetName(_RbacCheck):
    name = 'rbac-target-name'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for entry in _entries(scan):
            if text.is_project_id(entry.target) or _is_id(scan, entry.target):
                continue
            # A member wrote the target, so it stays out of the command.
            named = _ids_by_name(scan).get(entry.target.strip().lower(), [])
            id = named[0] if len(named) == 1 else 'PROJECT_ID'
            yield self.report(
                entry,
                f'"{entry.target}", which is not the id of a project, so '
                'nobody has access. If the project of that name should have '
                'it, run:',
                commands.SET_RBAC_TARGET(id, entry.id),
            )


def _is_id(scan: base.Scan, word: str) -> bool:
    """Projects can have ids of any form. Without Keystone, use shows one."""
    keystone = scan.authority('keystone')

    def look_up() -> bool:
        if not keystone.is_configured:
            return bool(scan.db.ask(lookup.stored_project_id, word))
        return word in deleted.list_projects(scan).names or (
            client.can_be_id(word) and keystone.exact_name(word) is not None
        )

    return scan.once(('is a project id', word), look_up)


def _ids_by_name(scan: base.Scan) -> dict[str, list[str]]:
    """Return the projects' ids by name. Several domains may have one name."""

    def index() -> dict[str, list[str]]:
        found = collections.defaultdict(list)
        if scan.authority('keystone').is_configured:
            listing = deleted.list_projects(scan)
            for id, name in (
                () if listing.is_truncated else listing.names.items()
            ):
                if client.can_be_id(id):
                    found[name.lower()].append(id)
        return found

    return scan.once('projects by name', index)


class TargetGone(_RbacCheck):
    name = 'rbac-target-deleted'
    asks = ('keystone',)

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        # Neutron is read first, so a project that is made meanwhile is no
        # suspect.
        entries = [e for e in _entries(scan) if text.is_project_id(e.target)]
        if not entries:
            return
        owners = set(
            filter(client.can_be_id, holdings.owners(scan.db, 'network'))
        )
        spellings = collections.defaultdict(set)
        for word in (*owners, *(entry.target for entry in entries)):
            spellings[text.parse_project(word)].add(word)
        targets = {text.parse_project(entry.target) for entry in entries}
        witnesses = set(map(text.parse_project, owners)) or targets
        gone = set(deleted.absent(scan, spellings, witnesses, targets))
        for entry in entries:
            if text.parse_project(entry.target) in gone:
                yield self.report(
                    entry,
                    f'project {entry.target}, which Keystone does not have. '
                    'Delete it with:',
                    commands.delete(kinds.RBAC_POLICY, entry.id),
                )
