"""Takes back a finding's last repair, unless that would harm what is alive."""

from __future__ import annotations

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import repairing
from neutron_consistency.repairs import base
from neutron_consistency.repairs import registry


def undo(cloud: cloud_module.Cloud, finding_id: str, actor: str) -> str:
    """Return what was done."""
    with cloud.db.read() as db:
        schema.require(db)
    repairing.settle_pending(cloud)
    with cloud.db.read() as db:
        entry = journal.last_repair(db, finding_id)
    if not entry:
        raise exceptions.Refused(
            f'The journal has no repair of finding {finding_id}.'
        )
    already = exceptions.Refused(
        f'Its repair is undone already: {finding_id}.'
    )
    if entry.undone_at:
        raise already
    action, changes = registry.by_name(entry.action), journal.changes(entry)

    def note(db: sql.Connection, done: str) -> str:
        done = text.printable(done)
        if not journal.mark_undone(db, entry.id):
            raise already
        journal.write(
            db,
            event=constants.UNDO,
            action=entry.action,
            outcome=constants.DONE,
            actor=actor,
            note=done,
            **journal.subject(finding_id, entry.check_name, entry),
        )
        return done

    if issubclass(action, base.SqlAction):
        return cloud.db.write(
            lambda db: note(db, action.undo(db, cloud.conf, changes))
        )
    return cloud.db.write(note, action.undo(cloud.neutron, changes))
