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
from neutron_consistency.explain import ports
from neutron_consistency.explain import projects
from neutron_consistency.explain import records
from neutron_consistency.explain import routers
from neutron_consistency.explain import security_groups
from neutron_consistency.explain import usage
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import item_of
from neutron_consistency.explain.steps import openstack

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

# Called outside any transaction, with the subject and the steps for it.
LookUp = Callable[[answer.Item, Steps], Iterable[answer.Known]]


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
    context: answer.Context,
    kind: str,
    name_or_id: str,
    look_up: LookUp,
) -> answer.Answer:
    """A first walk says whose findings matter; they change the commands."""
    with read() as db:
        id = _resolve(db, kind, name_or_id)
        steps = Steps(records.Reader(db), context)
        first = _answer(steps, kind, id)
    known = list(look_up(first.subject, steps))
    if known:
        with read() as db:
            steps = Steps(records.Reader(db), context, known)
            return _answer(steps, kind, id)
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


def _answer(steps: Steps, kind: str, id: str) -> answer.Answer:
    now = clock.now(steps.reader.db)
    record, last_command = None, None
    subject = answer.Item(kind, id, None, None, '')
    if kind in lookup.TABLES:
        found = steps.reader.find(lookup.TABLES[kind].c.id, id)
        if not found:
            raise NoSuchResource(kind, id)
        record = found[0]
        subject = item_of(kind, record, '')
    try:
        if record is None:
            _clear_whole(steps, kind, id, now)
        elif kind == 'port':
            last_command = ports.explain(steps, record)
            _describe_port(steps, record)
            subject = subject._replace(in_use=users.is_used(steps, record))
        else:
            clear, noun = _RESOURCES[kind]
            clear(steps, record)
            # An HA network goes with its last router.
            if not any(
                i.resource_id == id and i.role == answer.AUTOMATIC
                for i in steps.items
            ):
                last_command = openstack(f'{noun} delete', id)
    except records.TooMany:
        detail = (
            f'It has more than {records.LIMIT:,} ports or other parts, which '
            'is too many to list. Explain its networks or subnets one by one.'
        )
        steps.items = [subject._replace(role=answer.BLOCKER, detail=detail)]
        steps.ports.clear()
        steps.subnets.clear()
    with contextlib.suppress(records.TooMany):
        if record and kind == 'subnet':
            usage.addresses(steps, record)
    if kind == 'project':
        usage.quotas(steps, id)
    _add_other_findings(steps, subject)
    items = sorted(steps.items, key=lambda item: _ROLES.index(item.role))
    is_open = any(not found.is_dismissed for found in steps.all_findings())
    return answer.Answer(subject, items, last_command, is_open, now)


def _clear_whole(
    steps: Steps, kind: str, id: str, now: datetime.datetime
) -> None:
    if kind == 'project':
        projects.clear(steps, id)
    else:
        hosts.clear(steps, id, now)


def _describe_port(steps: Steps, port: records.Record) -> None:
    user = users.of(steps, port)
    detail = text.sentences(users.sentence(steps, port), user and user.how)
    step = item_of('port', port, detail)
    if not any(item.resource_id == port.id for item in steps.items):
        steps.items.append(step._replace(in_use=users.is_used(steps, port)))


def _add_other_findings(steps: Steps, subject: answer.Item) -> None:
    shown = {item.finding_id for item in steps.items}
    for found in steps.all_findings():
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
        advice = found.advice(steps.context.command_line)
        if advice and found.resource_type == subject.resource_type == 'host':
            command = steps.context.command_line(*found.repair())
            detail = text.sentences(item.detail, steps.migration_note)
            item = item._replace(
                role=answer.BLOCKER, command=command, detail=detail
            )
        else:
            item = item._replace(detail=text.sentences(item.detail, advice))
        steps.items.append(item)
