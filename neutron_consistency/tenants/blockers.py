"""This module lists a tenant's blockers, with a bounded amount of work."""

from __future__ import annotations

from typing import Sequence

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import inventory
from neutron_consistency.explain import kinds
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.tenants import blocker_list
from neutron_consistency.tenants import blocking
from neutron_consistency.tenants import first_page
from neutron_consistency.tenants import subject
from neutron_consistency.tenants.viewer import Viewer


def explain(
    read: findings.Read,
    context: answer.Context,
    viewer: Viewer,
    kind: str,
    name_or_id: str,
) -> list[blocker_list.Row]:
    if kind == 'project' and name_or_id.strip() == viewer.project_id:
        raise exceptions.UsageError(
            'Only an admin can ask about a whole project. Ask about its '
            'networks, routers and security groups one by one.'
        )
    if kind in ('project', 'host'):
        raise kinds.NoSuchResource(kind, text.printable(name_or_id.strip()))
    id = subject.resolve(read, viewer, kind, name_or_id)
    shown = blocker_list.BlockerList(viewer, kind, id)
    if (
        kind == 'security-group'
        and viewer.field(kind, id, 'name') == 'default'
    ):
        return shown.only(
            "Only an admin can delete a project's default group."
        )
    # Our repairs are the operator's, so no step may rely on them.
    without_repairs = context._replace(has_tables=False)
    # Newer policies let no member delete a port that a server has.
    must_detach = kind == 'port' and not viewer.may('delete_port', kind, id)
    question = (without_repairs, viewer.project_id, kind, id, must_detach)
    try:
        with read() as db:
            steps, unread = _walk(db, *question)
        if context.has_tables and (known := findings.of_ports(read, steps)):
            with read() as db:
                steps, unread = _walk(db, *question, known)
    except inventory.TooMany:
        return shown.only('It has too many parts to list here.')
    return shown.rows(steps, unread)


def _walk(
    db: sql.Connection,
    context: answer.Context,
    project_id: str,
    kind: str,
    id: str,
    must_detach: bool,
    known: Sequence[Finding] = (),
) -> tuple[Steps, dict[str, first_page.Unread]]:
    page = first_page.FirstPage(db, project_id)
    steps = Steps(page, context, known)
    resource = kinds.find(steps, kind, id)
    unread = {}
    if kind in blocking.KEYS:
        blocks = blocking.condition(steps, resource)
        unread = page.open(blocking.KEYS[kind], id, blocks)
    kinds.CLEAR[kind](steps, resource)
    if must_detach and id not in steps.gone | steps.freed:
        user = users.of(steps, page.port(id))
        if user and user.is_server:
            steps.block(resource, user.how, user.command, in_use=True)
    return steps, unread
