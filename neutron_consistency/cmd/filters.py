"""The filters. One that selects nothing must not look like a clean cloud."""

from __future__ import annotations

import argparse
from typing import Callable

from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.reconciler import scanning

_KINDS = ('project', 'network', 'subnet')
_LONGEST_NAME = 64  # of a project, in Keystone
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


def selection(
    cloud: cloud_module.Cloud,
    args: argparse.Namespace,
    tell: Callable[[str], None],
    may_be_gone: bool = False,
) -> scanning.Selection:
    named, unknown = registry.parse(args.check)
    if unknown or (args.check and not named):
        raise registry.complaint('--check', unknown or ["''"])
    ids = map(text.parse_finding_id, getattr(args, 'findings', ()))
    return scanning.Selection(
        named or list(registry.all_checks()),
        ids=frozenset(ids) or None,
        scope=scope(cloud, args, tell, may_be_gone),
        are_named=bool(named),
    )


def scope(
    cloud: cloud_module.Cloud,
    args: argparse.Namespace,
    tell: Callable[[str], None],
    may_be_gone: bool = False,
) -> finding.Scope:
    """An empty value, as from an unset variable, is refused too."""
    ids = {}
    if args.project is not None:
        ids['project_id'] = project(cloud, args.project, tell)
    for kind in _KINDS[1:]:
        if vars(args)[kind] is None:
            continue
        with cloud.db.read() as db:
            id = ids[f'{kind}_id'] = lookup.resolve(db, kind, vars(args)[kind])
            exists = lookup.exists(db, kind, id) or _is_in_ipam(db, kind, id)
        if not (exists or may_be_gone):
            raise exceptions.UsageError(f'There is no {kind} {id}.')
        if not exists:
            tell(f'Note: Neutron has no {kind} {id}.')
    return finding.Scope(**ids)


def project(
    cloud: cloud_module.Cloud, word: str, tell: Callable[[str], None]
) -> str:
    """Return its id, as Scope spells it."""
    id = text.parse_project(word)
    if not id:
        raise exceptions.UsageError('--project needs a project id.')
    with cloud.db.read() as db:
        if lookup.stored_project_id(db, word):
            return id
    if not text.is_project_id(word):
        spelling = _ask_keystone(cloud, word)
        id = text.parse_project(spelling)
        with cloud.db.read() as db:
            if lookup.stored_project_id(db, spelling):
                return id
    tell(f'Note: Neutron has nothing of project {text.printable(id)}.')
    return id


def _ask_keystone(cloud: cloud_module.Cloud, word: str) -> str:
    """The id of the one project that has this name, or this unusual id."""
    keystone, name = cloud.authority('keystone'), word.strip()
    if not keystone.is_configured:
        raise exceptions.UsageError(
            f'{word!r} is not a project id. Find the id with: openstack '
            'project show NAME'
        )
    ids, is_cut = [], False
    if len(name) <= _LONGEST_NAME and name == text.printable(name):
        keystone.prove_privilege()  # another domain may have the name too
        if keystone.project_name(name) is not None:
            return name
        names, is_cut = keystone.projects(name)
        # MySQL ignores case. An exact name wins over its look-alikes.
        ids = sorted([id for id in names if names[id] == name] or names)
    if not ids:
        raise exceptions.UsageError(
            f'{word!r} is not a project id, and no project has that name.'
        )
    if len(ids) > 1 or is_cut:
        shown = ids[:_MOST_SHOWN] + ['...'] * (
            is_cut or len(ids) > _MOST_SHOWN
        )
        raise exceptions.UsageError(
            f'Several projects are called {name!r}. Give one of their ids: '
            f'{text.printable(", ".join(shown))}'
        )
    return ids[0]


def _is_in_ipam(db: sql.Connection, kind: str, id: str) -> bool:
    """A deleted subnet's record is a finding."""
    column = t.ipam_subnets.c.neutron_subnet_id
    query = sql.select(column).where(column == id)
    return kind == 'subnet' and db.execute(query).first() is not None
