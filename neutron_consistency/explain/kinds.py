"""This module finds what blocks the delete of a resource of any kind."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterable, Sequence

from neutron_consistency.common import commands
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import findings
from neutron_consistency.explain import hosts
from neutron_consistency.explain import inventory
from neutron_consistency.explain import networks
from neutron_consistency.explain import ports
from neutron_consistency.explain import projects
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import routers
from neutron_consistency.explain import security_groups
from neutron_consistency.explain import usage
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import item_of

CLEAR = {
    'network': networks.clear_network,
    'subnet': networks.clear_subnet,
    'segment': networks.clear_segment,
    'router': routers.clear,
    'security-group': security_groups.clear,
    'port': ports.clear,
}
KINDS = (*CLEAR, 'project', 'host')

_ROLES = (answer.BLOCKER, answer.AUTOMATIC, answer.FINDING, answer.INFO)

# A look-up gets the subject and its steps, outside any transaction. It may
# also fill in the steps' `vips`.
LookUp = Callable[[answer.Item, Steps], Iterable[Finding]]


class NoSuchResource(exceptions.NotFound):
    def __init__(self, kind: str, id: str) -> None:
        super().__init__(f'Neutron has no {kind} {text.printable(id)}.')


def parse(word: str) -> str:
    kind = word.strip().lower().replace('_', '-').replace(' ', '-')
    if kind not in KINDS:
        raise exceptions.UsageError(
            f'{word!r} is not a kind of resource. Use one of: '
            f'{", ".join(KINDS)}.'
        )
    return kind


def explain(
    read: findings.Read,
    context: answer.Context,
    kind: str,
    name_or_id: str,
    look_up: LookUp,
    in_ovn: Sequence[answer.Item] = (),
) -> answer.Answer:
    """Walk once to learn which findings matter, and again to use them."""
    with read() as db:
        id = _resolve(db, kind, name_or_id)
        source = inventory.Inventory(db)
        steps = Steps(source, context)
        first = _answer(steps, kind, id)
    known = list(look_up(first.subject, steps))
    if known or steps.vips:
        with read() as db:
            vips, steps = (
                steps.vips,
                Steps(source.reopened(db), context, known),
            )
            steps.vips = vips
            first = _answer(steps, kind, id)
    listed = {item.resource_id for item in first.items}
    first.items.extend(i for i in in_ovn if i.resource_id not in listed)
    first.items.sort(key=lambda item: _ROLES.index(item.role))
    if kind == 'host' and not first.items:
        raise NoSuchResource('record of host', id)
    return first


def _resolve(db: sql.Connection, kind: str, name_or_id: str) -> str:
    if kind in lookup.NAMED:
        owners = lookup.owners(db, kind, name_or_id)
        return lookup.only(kind, name_or_id, owners)
    id = text.printable(name_or_id.strip())
    if not id:
        raise exceptions.UsageError(f'Give a {kind}.')
    if kind == 'host':
        return id
    stored = lookup.stored_project_id(db, id)
    if not (stored or text.is_project_id(id)):
        raise NoSuchResource('resource of a project with the id', id)
    return stored or text.parse_project(id)


def _answer(steps: Steps, kind: str, id: str) -> answer.Answer:
    now = clock.now(steps.inventory.db)
    subject = answer.Item(kind, id, None, None, '')
    last_command: answer.AnyCommand | None = None
    try:
        if kind == 'project':
            projects.clear(steps, id)
        elif kind == 'host':
            hosts.clear(steps, id)
        else:
            resource = find(steps, kind, id)
            subject = item_of(resource, '')
            last_command = commands.delete(kind, id)
            CLEAR[kind](steps, resource)
            # A router's port goes with a step, and so does an HA network.
            if id in steps.gone:
                last_command = None
            elif isinstance(resource, r.UsedPort):
                last_command = users.delete_command(steps, resource)
                subject = _describe_port(steps, resource)
    except inventory.TooMany:
        detail = (
            f'It has more than {inventory.LIMIT:,} ports or other parts: '
            'too many to list. Explain its networks or subnets one by one.'
        )
        steps.items = [subject._replace(role=answer.BLOCKER, detail=detail)]
        steps.ports.clear()
        steps.subnets.clear()
        last_command = None
    with contextlib.suppress(inventory.TooMany):
        if kind == 'subnet':
            usage.addresses(steps, id)
    if kind == 'project':
        usage.quotas(steps, id)
    _add_other_findings(steps)
    items = sorted(steps.items, key=lambda item: _ROLES.index(item.role))
    # The last command does what Neutron does by itself.
    if any(item.in_use for item in items if item.role == answer.AUTOMATIC):
        subject = subject._replace(in_use=True)
    is_open = any(not found.is_dismissed for found in steps.findings.values())
    return answer.Answer(subject, items, last_command, is_open, now)


def find(steps: Steps, kind: str, id: str) -> r.Resource:
    found = steps.inventory.find(kind_tables.TABLE[kind].c.id, id)
    if not found:
        raise NoSuchResource(kind, id)
    return steps.inventory.port(id) if kind == 'port' else found[0]


def _describe_port(steps: Steps, port: r.UsedPort) -> answer.Item:
    item = item_of(port, users.advice(steps, port))
    item = item._replace(in_use=users.is_used(steps, port))
    if all(each.resource_id != port.id for each in steps.items):
        steps.items.append(item)
    attachments.forget(steps, port)
    return item


def _add_other_findings(steps: Steps) -> None:
    shown = {item.finding_id for item in steps.items}
    for found in steps.findings.values():
        if found.id in shown:
            continue
        kind = found.resource_type or 'port'
        id = found.resource_id or found.port_id or ''
        resource = r.Resource(kind, id, None, found.project_id, None)
        advice = found.advice(steps.command_line)
        if advice and kind == 'host':
            steps.repair(resource, 'It has a finding.', found)
        else:
            item = item_of(resource, text.sentences(found.description, advice))
            repair = [found.command(steps.command_line)] if advice else []
            item = item._replace(
                finding_id=found.id,
                role=answer.FINDING,
                quoted=(*found.commands, *repair),
            )
            steps.items.append(item)
