"""This module decides which repairs are due. It reads and writes nothing."""

from __future__ import annotations

import datetime
from typing import Callable, Container, Mapping, NamedTuple

from neutron_consistency.actions import base as actions
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.db.own.finding import Finding


class Approval(NamedTuple):
    """The operator has approved a finding, as it was shown."""

    version: str
    verb: str | None = None
    # A saved plan saw the finding at this time.
    reviewed_at: datetime.datetime | None = None
    # This is false for --approve-all, and for a plan.
    is_by_name: bool = True


class Policy(NamedTuple):
    grace_period: int
    # The safe repairs of these checks may run without approval.
    unattended: Container[str]
    approvals: Mapping[str, Approval] = {}
    # This says whether a finding is left alone unless it is approved.
    spares: Callable[[Finding], object] = lambda finding: False


class Step(NamedTuple):
    finding: Finding
    outcome: str
    note: str | None = None
    action: actions.Action | None = None
    due_at: datetime.datetime | None = None
    is_approved: bool = False
    # The repair did no harm, and this entry waits for its effect to show.
    entry_id: str | None = None
    # The repair has left a new fault, so it is not tried again.
    was_harmful: bool = False

    @property
    def is_due(self) -> bool:
        return self.outcome == constants.WOULD_REPAIR

    @property
    def is_ahead(self) -> bool:
        """Return whether it is due now, or will be after its grace period."""
        return self.is_due or self.outcome == constants.WAITING


def step(
    finding: Finding,
    seen_at: datetime.datetime,
    policy: Policy,
) -> Step:
    """Return what a pass is to do about the finding.

    :param seen_at: The scan that has just seen the finding began then.
    """
    record = finding.record
    if record.is_dismissed:
        return Step(finding, constants.DISMISSED)
    if not finding.actions:
        is_braked = finding.brake_cause
        return Step(
            finding, constants.BRAKED if is_braked else constants.NO_REPAIR
        )

    approval = policy.approvals.get(finding.id)
    if approval and approval.version != finding.version:
        approval = None
    if not approval and record.state == constants.APPROVED:
        approval = Approval(record.version)
    if finding.brake_cause and not (approval and approval.is_by_name):
        return Step(finding, constants.BRAKED)
    if not approval:
        if (
            finding.repair_class != constants.SAFE
            or finding.check not in policy.unattended
        ):
            return Step(finding, constants.NEEDS_APPROVAL)
        if policy.spares(finding):
            undone = 'Its repair was undone, so it is not made again.'
            return Step(finding, constants.NEEDS_APPROVAL, undone)
    action = finding.action(approval and (approval.verb or record.verb))
    if not action:
        choose = f'Choose with --action: {" or ".join(finding.verbs)}.'
        return Step(finding, constants.NEEDS_APPROVAL, choose)

    reviewed_at = approval.reviewed_at if approval else None
    grace_period = policy.grace_period if action.needs_grace_period else 0
    due_at = record.due_at(grace_period, seen_at, reviewed_at)
    note = None
    if due_at and (record.first_seen_at or reviewed_at):
        note = f'Due at {text.timestamp(due_at)}, if it is still there.'
    elif due_at:
        note = (
            f'Its grace period of {policy.grace_period} s starts with --apply.'
        )
    outcome = constants.WAITING if due_at else constants.WOULD_REPAIR
    return Step(finding, outcome, note, action, due_at, bool(approval))


def brake(steps: list[Step], limit: int, ahead: bool = False) -> list[Step]:
    """Refuse all repairs if there are so many that we may be wrong.

    The approved ones still go, if they alone are within the limit.

    :param ahead: Count those too that wait for their grace period.
    """

    def counts(step: Step) -> bool:
        return step.is_ahead if ahead else step.is_due

    if sum(map(counts, steps)) <= limit:
        return steps
    approved_go = sum(counts(s) and s.is_approved for s in steps) <= limit
    return [
        each._replace(outcome=constants.BRAKED, note=None, due_at=None)
        if counts(each) and not (each.is_approved and approved_go)
        else each
        for each in steps
    ]
