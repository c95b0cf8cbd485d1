"""What blocks the delete of a resource, of each kind that can be explained."""

from __future__ import annotations

import contextlib
import datetime
from typing import Callable, Iterable

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db.neutron import lookup
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import hosts
from neutron_consistency.explain import networks
from neutron_consistency.explain import plan as plan_module
from neutron_consistency.explain import ports
from neutron_consistency.explain import projects
from neutron_consistency.explain import records
from neutron_consistency.explain import routers
from neutron_consistency.explain import security_groups
from neutron_consistency.explain import usage
from neutron_consistency.explain import users
from neutron_consistency.explain.plan import openstack

# The rule for each kind's blockers, and the client's words for the kind.
_RESOURCES = {
    'network': (networks.clear_network, 'network'),
    'subnet': (networks.clear_subnet, 'subnet'),
    'segment': (networks.clear_segment, 'network segment'),
    'router': (routers.clear, 'router'),
    'security-group': (security_groups.clear, 'security group'),
}
KINDS = (*_RESOURCES, 'port', 'project', 'host')

_ROLES = (answer.BLOCKER, answer.AUTOMATIC, answer.FINDING, answer.INFO)

# Called outside any transaction, with the subject and a plan for it.
LookUp = Callable[[answer.Item, plan_module.Plan], Iterable[answer.Known]]


class NoSuchResource(exceptions.UsageError):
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
    context: plan_module.Context,
    kind: str,
    name_or_id: str,
    look_up: LookUp,
) -> answer.Answer:
    """The first plan says whose findings matter; they change its commands."""
    with read() as db:
        id = _resolve(db, kind, name_or_id)
        plan = plan_module.Plan(records.Reader(db), context)
        first = _answer(plan, kind, id)
    known = list(look_up(first.subject, plan))
    if known:
        with read() as db:
            plan = plan_module.Plan(records.Reader(db), context, known)
            return _answer(plan, kind, id)
    if kind == 'host' and not first.items:
        raise NoSuchResource('record of host', id)
    return first


def _resolve(db: sql.Connection, kind: str, name_or_id: str) -> str:
    if kind in lookup.TABLES:
        return lookup.resolve(db, kind, name_or_id)
    id = text.printable(name_or_id.strip())
    if not id:
        raise exceptions.UsageError(f'Give a {kind}.')
    if kind == 'host':
        return id
    stored = lookup.stored_project_id(db, id)
    if not (stored or text.is_project_id(id)):
        raise NoSuchResource('resource of a project with the id', id)
    return stored or text.parse_project(id)


def _answer(plan: plan_module.Plan, kind: str, id: str) -> answer.Answer:
    now = clock.now(plan.reader.db)
    record, last_command = None, None
    subject = answer.Item(kind, id, None, None, '')
    if kind in lookup.TABLES:
        found = plan.reader.find(lookup.TABLES[kind].c.id, id)
        if not found:
            raise NoSuchResource(kind, id)
        record = found[0]
        subject = plan_module.item(kind, record, '')
    try:
        if record is None:
            _clear_whole(plan, kind, id, now)
        elif kind == 'port':
            last_command = ports.explain(plan, record)
            _describe_port(plan, record)
            subject = subject._replace(in_use=users.is_used(plan, record))
        else:
            clear, noun = _RESOURCES[kind]
            clear(plan, record)
            # An HA network goes with its last router.
            if not any(
                i.resource_id == id and i.role == answer.AUTOMATIC
                for i in plan.items
            ):
                last_command = openstack(f'{noun} delete', id)
    except records.TooMany:
        detail = (
            f'It has more than {records.LIMIT:,} ports or other parts, which '
            'is too many to list. Explain its networks or subnets one by one.'
        )
        plan.items = [subject._replace(role=answer.BLOCKER, detail=detail)]
        plan.ports.clear()
        plan.subnets.clear()
    with contextlib.suppress(records.TooMany):
        if record and kind == 'subnet':
            usage.addresses(plan, record)
    if kind == 'project':
        usage.quotas(plan, id)
    _add_other_findings(plan, subject)
    items = sorted(plan.items, key=lambda item: _ROLES.index(item.role))
    is_open = any(not found.is_dismissed for found in plan.all_findings())
    return answer.Answer(subject, items, last_command, is_open, now)


def _clear_whole(
    plan: plan_module.Plan, kind: str, id: str, now: datetime.datetime
) -> None:
    if kind == 'project':
        projects.clear(plan, id)
    else:
        hosts.clear(plan, id, now)


def _describe_port(plan: plan_module.Plan, port: records.Record) -> None:
    user = users.of(plan, port)
    detail = text.sentences(users.sentence(plan, port), user and user.how)
    step = plan_module.item('port', port, detail)
    if not any(item.resource_id == port.id for item in plan.items):
        plan.items.append(step._replace(in_use=users.is_used(plan, port)))


def _add_other_findings(plan: plan_module.Plan, subject: answer.Item) -> None:
    shown = {item.finding_id for item in plan.items}
    for found in plan.all_findings():
        if found.id in shown:
            continue
        item = answer.Item(
            found.resource_type or 'port',
            found.resource_id or found.port_id or '',
            None,
            found.project_id,
            found.description,
            found.id,
            role=answer.FINDING,
        )
        advice = found.advice(plan.context.command_line)
        if advice and found.resource_type == subject.resource_type == 'host':
            command = plan.context.command_line(*found.repair())
            detail = text.sentences(item.detail, plan.migration_note)
            item = item._replace(
                role=answer.BLOCKER, command=command, detail=detail
            )
        else:
            item = item._replace(detail=text.sentences(item.detail, advice))
        plan.items.append(item)
