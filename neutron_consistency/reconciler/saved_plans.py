"""A saved plan selects among today's findings. Nothing in it is executed."""

from __future__ import annotations

import datetime
import os
from typing import Iterable, NamedTuple

from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import schema
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import scheduling
from neutron_consistency.reconciler import surveying

_OF_EACH_KIND = 5
_AGES = {
    t.networks: t.networks.c.standard_attr_id,
    t.security_groups: t.security_groups.c.standard_attr_id,
    t.agents: t.agents.c.created_at,
}
MOST_LANDMARKS = _OF_EACH_KIND * len(_AGES)


class Identity(NamedTuple):
    """An identity tells one cloud from another, with no table of ours.

    Neutron stores no id of its own, and the database's URL differs from node
    to node. So a cloud is known by its database's name and oldest resources.
    """

    database: str
    landmarks: list[str]


def _identify(db: sql.Connection) -> Identity:
    queries = (
        sql.select(table.c.id).order_by(age).limit(_OF_EACH_KIND)
        for table, age in _AGES.items()
    )
    landmarks = [row.id for query in queries for row in db.execute(query)]
    return Identity(_name(db), landmarks)


def _is_same_cloud(
    db: sql.Connection, then: Identity, moment: datetime.datetime
) -> bool:
    """Return whether this cloud had that identity at that moment."""
    if then.database != _name(db):
        return False
    if then.landmarks:
        return any(
            db.execute(
                sql.select(table.c.id).where(table.c.id.in_(then.landmarks))
            ).first()
            for table in _AGES
        )
    # That cloud was empty. Neutron keeps whole seconds.
    older = sql.select(t.networks.c.id).where(
        sql.exists(
            t.attributes,
            t.attributes.c.id == t.networks.c.standard_attr_id,
            t.attributes.c.created_at < moment.replace(microsecond=0),
        )
    )
    return not db.execute(older.limit(1)).first()


def _name(db: sql.Connection) -> str:
    return os.path.basename(db.engine.url.database or '')


class Item(NamedTuple):
    """An item is one repair, as it was reviewed."""

    id: str
    check: str
    resource_type: str | None
    resource_id: str | None
    action: str
    detail: str
    version: str


class Plan(NamedTuple):
    created_at: datetime.datetime
    cloud: Identity
    items: dict[str, Item]

    def selection(self) -> scanning.Selection:
        checks = {item.check for item in self.items.values()}
        return scanning.Selection(
            [name for name in registry.all_checks() if name in checks],
            ids=frozenset(self.items),
        )

    def approvals(self) -> dict[str, scheduling.Approval]:
        return {
            id: scheduling.Approval(
                item.version, item.action, self.created_at, is_by_name=False
            )
            for id, item in self.items.items()
        }


def make(cloud: Cloud, steps: Iterable[scheduling.Step]) -> Plan:
    """Return a plan of the repairs that these steps would make, unbraked."""
    items = {
        step.finding.id: Item(
            step.finding.id,
            step.finding.check,
            step.finding.resource_type,
            step.finding.resource_id,
            step.action.verb,
            step.finding.detail,
            step.finding.version,
        )
        for step in steps
        if step.action
    }
    with cloud.db.read() as db:
        return Plan(clock.now(db), _identify(db), items)


def verify(cloud: Cloud, plan: Plan) -> None:
    with cloud.db.read() as db:
        if not _is_same_cloud(db, plan.cloud, plan.created_at):
            raise exceptions.UsageError(
                'The plan is from another cloud: the name of its database '
                'differs, or none of its oldest resources is here.'
            )
        if plan.created_at > clock.now(db) + datetime.timedelta(minutes=1):
            raise exceptions.UsageError(
                f"The plan's time, {text.timestamp(plan.created_at)}, is in "
                "the future by the database's clock."
            )
        stored = store.by_id(db, plan.items if schema.is_present(db) else ())
    for id, each in stored.items():
        check = each.check
        if check != plan.items[id].check:
            raise exceptions.UsageError(
                f'The plan was edited: finding {id} is of {check}.'
            )


def held_to(
    cloud: Cloud,
    plan: Plan,
    survey: surveying.Survey,
    steps: list[scheduling.Step],
) -> list[scheduling.Step]:
    """Return a step for each item. It repairs only if nothing has changed."""
    repaired: set[str] = set()
    if cloud.has_tables():
        repaired = cloud.db.ask(journal.repaired_since, plan.created_at)
    today = {step.finding.id: step for step in steps}
    held = []
    for step in steps:
        finding, item = step.finding, plan.items.get(step.finding.id)
        why = None
        # The plan lacks a finding that has got a new id by an undo.
        if not item or item.id in repaired:
            why = 'It has been repaired since the plan, and has come back.'
        elif finding.is_dismissed:
            why = 'It has been dismissed since the plan.'
        elif (item.check, item.resource_id, item.version, item.detail) != (
            finding.check,
            finding.resource_id,
            finding.version,
            finding.detail,
        ) or item.action not in finding.verbs:
            why = 'It has changed since the plan.'
        skipped = scheduling.Step(finding, constants.CHANGED, why)
        held.append(skipped if why else step)
    for id, item in plan.items.items():
        if id not in today and id not in survey.renamed:
            held.append(_absent(item, survey.absence_in(item.check, id)))
    return held


def _absent(item: Item, absence: surveying.Absence) -> scheduling.Step:
    finding = Finding(
        item.id,
        item.check,
        constants.NONE,
        item.detail,
        item.resource_type,
        item.resource_id,
    )
    outcome = constants.GONE if absence.is_gone else constants.FAILED
    return scheduling.Step(finding, outcome, absence.note)
