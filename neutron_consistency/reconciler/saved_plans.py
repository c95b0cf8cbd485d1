"""A saved plan selects among today's findings. Nothing in it is executed."""

from __future__ import annotations

import datetime
from typing import Iterable, NamedTuple

from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.engine.finding import Finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import clock
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import identity
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import scheduling
from neutron_consistency.reconciler import surveying


class Item(NamedTuple):
    """One repair, as it was reviewed."""

    id: str
    check: str
    resource_type: str | None
    resource_id: str | None
    action: str
    detail: str
    version: str


class Plan(NamedTuple):
    created_at: datetime.datetime
    cloud: identity.Identity
    items: dict[str, Item]

    def selection(self) -> scanning.Selection:
        checks = {item.check for item in self.items.values()}
        return scanning.Selection(
            [name for name in registry.all_checks() if name in checks],
            ids=frozenset(self.items),
        )

    def approvals(self) -> dict[str, scheduling.Approval]:
        return {
            id: scheduling.Approval(item.version, item.action, self.created_at)
            for id, item in self.items.items()
        }


def make(cloud: Cloud, steps: Iterable[scheduling.Step]) -> Plan:
    """Of the repairs that these steps would make, the brake aside."""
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
        return Plan(clock.now(db), identity.read(db), items)


def verify(cloud: Cloud, plan: Plan) -> None:
    with cloud.db.read() as db:
        if not identity.matches(db, plan.cloud, plan.created_at):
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
        check = each.subject.check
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
    """One step for each item: its own if all is as it was reviewed."""
    repaired: set[str] = set()
    if cloud.has_tables():
        repaired = cloud.db.ask(journal.repaired_since, plan.created_at)
    today = {step.finding.id: step for step in steps}
    held = []
    for step in steps:
        finding, item = step.finding, plan.items.get(step.finding.id)
        why = None
        if not item or item.id in repaired:
            why = 'It has been repaired since the plan, and has come back.'
        elif step.record.is_dismissed:
            why = 'It has been dismissed since the plan.'
        elif (item.check, item.resource_id, item.version, item.detail) != (
            finding.check,
            finding.resource_id,
            finding.version,
            finding.detail,
        ) or item.action not in finding.verbs:
            why = 'It has changed since the plan.'
        skipped = scheduling.Step(finding, step.record, constants.CHANGED, why)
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
    return scheduling.Step(finding, record.UNSEEN, outcome, absence.note)
