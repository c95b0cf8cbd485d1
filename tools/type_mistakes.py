"""Mistakes that mypy must catch. It fails on an ignore that is not needed."""

from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings
from neutron_consistency.db.own import journal
from neutron_consistency.reconciler import scheduling


def mistakes(db: 'sql.Connection', step: scheduling.Step) -> None:
    for action in step.finding.actions:
        action.aply(db)  # type: ignore[attr-defined]
    for entry in journal.entries(db):
        print(entry.findng_id)  # type: ignore[attr-defined]
    for stored in findings.dismissed(db):
        print(stored.record.stat)  # type: ignore[attr-defined]
    journal.pending('mysql://')  # type: ignore[arg-type]
