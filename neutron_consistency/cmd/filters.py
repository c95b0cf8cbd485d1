"""This module reads the filters.

A filter that selects nothing must not look like a clean cloud.
"""

from __future__ import annotations

import argparse
from typing import Callable, NamedTuple

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.neutron import lookup
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import resources

_KINDS = ('project', 'network', 'subnet')
_LONGEST_PROJECT_NAME = 64
_MOST_SHOWN = 20


def add(parser: argparse.ArgumentParser, checks: bool = True) -> None:
    if checks:
        parser.add_argument(
            '--check',
            action='append',
            default=[],
            metavar='NAME',
            help='Only this check; may be repeated.',
        )
    for kind in _KINDS:
        parser.add_argument(
            f'--{kind}', metavar='NAME_OR_ID', help=f'Only this {kind}.'
        )


def are_given(args: argparse.Namespace) -> bool:
    return bool(args.check) or any(vars(args)[k] is not None for k in _KINDS)


class Filters(NamedTuple):
    cloud: Cloud
    tell: Callable[[str], None]

    def selection(
        self, args: argparse.Namespace, may_be_gone: bool = False
    ) -> scanning.Selection:
        named, unknown = registry.parse(args.check, patterns=True)
        if unknown or (args.check and not named):
            raise registry.complaint('--check', unknown or ["''"])
        # A pattern does not ask for a check that is switched off.
        off, _ = registry.parse(self.cloud.conf.consistency.disabled_checks)
        spelled_out, _ = registry.parse(args.check)
        named = [n for n in named if n in spelled_out or n not in off] or named
        ids = map(text.parse_finding_id, getattr(args, 'findings', ()))
        return scanning.Selection(
            named or list(registry.all_checks()),
            ids=frozenset(ids) or None,
            scope=self.scope(args, may_be_gone),
            are_named=bool(named),
        )

    def scope(
        self, args: argparse.Namespace, may_be_gone: bool = False
    ) -> finding.Scope:
        """Return the scope. An unset variable's empty value is refused."""
        ids: dict[str, str] = {}
        if args.project is not None:
            ids['project_id'] = self.project(args.project)
        for kind in _KINDS[1:]:
            if vars(args)[kind] is None:
                continue
            # A project has findings in the networks that others share with it.
            id, _ = self.resource(
                kind, vars(args)[kind], ids.get('project_id')
            )
            ids[f'{kind}_id'] = id
            exists = self.cloud.db.ask(lookup.exists, kind, id)
            if not (exists or may_be_gone):
                raise exceptions.UsageError(f'There is no {kind} {id}.')
            if not exists:
                self.tell(f'Note: Neutron has no {kind} {id}.')
        return finding.Scope(**ids)

    def resource(
        self, kind: str, word: str, project_id: str | None
    ) -> tuple[str, bool]:
        """Return the resource's id, and whether the project owns it.

        Among resources of one name, those of the project are preferred.
        """
        owners = self.cloud.db.ask(lookup.owners, kind, word)
        own = {
            i: p
            for i, p in owners.items()
            if text.parse_project(p) == project_id
        }
        owners = own or owners
        directory = resources.Directory(self.cloud, self.tell)
        if len(owners) > 1:
            directory.load(('project', id) for id in owners.values())
        return lookup.only(kind, word, owners, directory), bool(own)

    def project(self, word: str) -> str:
        """Return the project's id, as Scope spells it."""
        id = text.parse_project(word)
        if not id:
            raise exceptions.UsageError('--project needs a project id.')
        if self.cloud.db.ask(lookup.stored_project_id, word):
            return id
        if not text.is_project_id(word):
            spelling = self._ask_keystone(word)
            id = text.parse_project(spelling)
            if self.cloud.db.ask(lookup.stored_project_id, spelling):
                return id
        self.tell(f'Note: Neutron has nothing of project {id}.')
        return id

    def _ask_keystone(self, word: str) -> str:
        """Return the id of the one project that has this name or id."""
        keystone, name = self.cloud.authority('keystone'), word.strip()
        if not keystone.is_configured:
            raise exceptions.UsageError(
                f'{word!r} is not a project id. Find the id with:',
                'openstack project show NAME',
            )
        ids, is_truncated = [], False
        if len(name) <= _LONGEST_PROJECT_NAME and text.is_storable(name):
            keystone.prove_privilege()  # Another domain may have the name too.
            if keystone.project_name(name) is not None:
                return name
            names, is_truncated = keystone.projects(name)
            # MySQL ignores case. An exact name wins over its look-alikes.
            ids = sorted([id for id in names if names[id] == name] or names)
        if not ids:
            raise exceptions.UsageError(
                f'{word!r} is not a project id, and no project has that name.'
            )
        if len(ids) > 1 or is_truncated:
            shown = text.listed(ids, _MOST_SHOWN) + ', ...' * is_truncated
            raise exceptions.UsageError(
                f'Several projects are called {name!r}. Give one of their '
                f'ids: {shown}'
            )
        return ids[0]
