"""Decides which findings are due for repair. It reads and writes nothing."""

from __future__ import annotations

import datetime
from typing import Any, Container, Iterable, Mapping, NamedTuple

from neutron_consistency import constants
from neutron_consistency import finding as finding_module
from neutron_consistency import text
from neutron_consistency.db.own import findings as store


class Policy(NamedTuple):
    grace_period: int
    limit: int
    # The checks whose safe repairs may run without approval.
    unattended: Container[str]
    # The operator's word: finding ids, each with the version that was shown.
    approved: Mapping[str, str] = {}
    verb: str | None = None
    # Findings that are left alone unless approved.
    spared: Container[str] = ()


class Step(NamedTuple):
    finding: finding_module.Finding
    record: store.Record
    outcome: str
    note: str | None = None
    action: Any = None
    due_at: datetime.datetime | None = None

    @property
    def is_due(self) -> bool:
        return self.outcome == constants.WOULD_REPAIR


def step(
    finding: finding_module.Finding,
    record: store.Record,
    seen_at: datetime.datetime,
    policy: Policy,
) -> Step:
    """:param seen_at: when the scan that has just seen the finding began."""
    if record.state == constants.DISMISSED:
        return Step(finding, record, constants.DISMISSED)
    if not finding.actions:
        return Step(finding, record, constants.NO_REPAIR)

    if policy.approved.get(finding.id) == finding.version:
        verb = policy.verb or record.action
    elif record.state == constants.APPROVED:
        verb = record.action
    elif (
        finding.repair == constants.SAFE
        and finding.check in policy.unattended
        and finding.id not in policy.spared
    ):
        verb = None
    else:
        return Step(finding, record, constants.NEEDS_APPROVAL)
    action = finding.action(verb)
    if not action:
        verbs = ' or '.join(offer.verb for offer in finding.actions)
        note = f'Choose its repair with --action: {verbs}.'
        return Step(finding, record, constants.NEEDS_APPROVAL, note)

    # With no grace period, the repair's own test is the second sighting.
    if policy.grace_period:
        grace = datetime.timedelta(seconds=policy.grace_period)
        due_at = (record.first_seen_at or seen_at) + grace
        if seen_at < due_at:
            note = (
                f'Due at {text.timestamp(due_at)}, if it is still there.'
                if record.first_seen_at
                else f'Its grace period of {policy.grace_period} s starts '
                'with --apply.'
            )
            return Step(
                finding, record, constants.WAITING, note, action, due_at
            )
    return Step(finding, record, constants.WOULD_REPAIR, None, action)


def brake(steps: Iterable[Step], limit: int) -> list[Step]:
    """So many at once more likely means a fault of ours: refuse them all."""
    planned = list(steps)
    if sum(each.is_due for each in planned) <= limit:
        return planned
    return [
        each._replace(outcome=constants.BRAKED) if each.is_due else each
        for each in planned
    ]
