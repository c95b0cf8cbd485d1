"""Keystone has each project that owns something in Neutron."""

from __future__ import annotations

import collections
from typing import AbstractSet, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.projects import holdings
from neutron_consistency.clients import keystone as client
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own.finding import Finding

# A Keystone that knows fewer than one in so many of our projects is taken
# for another cloud's, or for one that has lost its database.
_LEAST_KNOWN = 10
# Behind a list that is cut, each project that it leaves out costs a request.
_MOST_BEYOND_A_CUT = 1000
_MOST_SHOWN = 5


class DeletedProject(base.Check):
    name = 'project-deleted'
    resource_type = 'project'
    asks = ('keystone',)

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        if scan.scope.network_id or scan.scope.subnet_id:
            return
        # Neutron is read first, so a project that is made meanwhile is no
        # suspect.
        spellings: dict[str, set[str]] = collections.defaultdict(set)
        connected = set()
        for kind in holdings.KINDS:
            for spelling in holdings.owners(scan.db, kind):
                id = text.parse_project(spelling)
                if client.can_be_id(id):
                    spellings[id].add(spelling)
                    if kind in ('network', 'port'):
                        connected.add(id)
        # Short-lived projects leave a default security group each, and can
        # far outnumber the others.
        witnesses = connected or set(spellings)
        asked = {scan.scope.project_id} if scan.scope.project_id else None
        gone = absent(scan, spellings, witnesses, asked)
        for ids in paging.batches(gone, 100):
            yield from self._report(scan, {id: spellings[id] for id in ids})

    def _report(
        self, scan: base.Scan, spellings: dict[str, set[str]]
    ) -> Iterator[Finding]:
        owned: dict[str, dict[str, int]] = collections.defaultdict(
            collections.Counter
        )
        public: dict[str, set[str]] = collections.defaultdict(set)
        stored = [each for some in spellings.values() for each in some]
        with scan.db.read() as db:
            for id, kind, count in holdings.counts(db, stored):
                owned[text.parse_project(id)][kind] += count
            for id, found in holdings.public_addresses(db, stored).items():
                public[text.parse_project(id)] |= found
        for id in sorted(spellings.keys() & owned.keys()):
            shown = id if id in spellings[id] else min(spellings[id])
            inventory = ', '.join(
                text.counted(count, kind) for kind, count in owned[id].items()
            )
            explain = f'neutron-consistency explain project {id}'
            yield self.finding(
                (id,),
                text.sentences(
                    f'Keystone has no project {shown}, which still owns '
                    f'{inventory}.',
                    _describe_public(sorted(public[id])),
                    f'See what to delete, and in which order, with: {explain}',
                ),
                resource_id=shown,
                revision=finding.derive_id(*sorted(owned[id].items())),
                project_id=shown,
                addresses=public[id],
                commands=[explain],
            )


def _describe_public(addresses: list[str]) -> str | None:
    if not addresses:
        return None
    return f'Its public addresses: {text.listed(addresses, _MOST_SHOWN)}.'


def list_projects(scan: base.Scan) -> client.Listing:
    scan.prove('keystone')
    return scan.once('projects', scan.authority('keystone').projects)


def absent(
    scan: base.Scan,
    spellings: dict[str, set[str]],
    witnesses: set[str],
    asked: set[str] | None,
) -> list[str]:
    """Return the projects that Keystone no longer has.

    The list only picks suspects. Keystone must deny each one by its id.

    :param asked: If this is given, only these ids matter.
    """
    keystone = scan.authority('keystone')
    listing = list_projects(scan)
    suspects = spellings.keys() - set(map(text.parse_project, listing.names))
    if not listing.is_truncated:
        _require_our_keystone(witnesses, suspects)
        if asked:
            suspects &= asked
    elif len(suspects) > _MOST_BEYOND_A_CUT:
        raise exceptions.Unknown(
            f'Keystone cut its list of projects at {len(listing.names)}, and '
            f'{len(suspects)} of ours are not in it. Raise [resource] '
            'list_limit in keystone.conf.'
        )
    denied = {
        id
        for id in suspects
        if not any(_knows(keystone, listing, each) for each in spellings[id])
    }
    _require_our_keystone(witnesses, denied)
    return sorted(denied)


def _knows(
    keystone: client.Keystone, listing: client.Listing, word: str
) -> bool:
    # A whole list has ruled out the other spellings.
    is_enough = not listing.is_truncated and word == text.parse_project(word)
    ask = keystone.exact_name if is_enough else keystone.project_name
    if ask(word) is not None:
        return True
    # Neutron also takes a project's name where an admin meant its id.
    return not text.is_project_id(word) and bool(
        keystone.projects(word.strip()).names
    )


def _require_our_keystone(
    witnesses: set[str], missing: AbstractSet[str]
) -> None:
    known = len(witnesses - missing)
    if known * _LEAST_KNOWN < len(witnesses):
        raise exceptions.Unknown(
            f'Keystone knows only {known} of {len(witnesses)} projects that '
            f'use Neutron. Is auth_url in [{client.Keystone.group}] that of '
            'this cloud?'
        )
