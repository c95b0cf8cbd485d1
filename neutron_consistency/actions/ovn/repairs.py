"""These actions repair OVN's databases, or have Neutron's task do it.

Each is journalled first, and is done only when its check, run again, no
longer finds it.
"""

from __future__ import annotations

import time
from typing import ClassVar, Sequence

from neutron_consistency.actions import base
from neutron_consistency.actions.ovn import built_rows
from neutron_consistency.actions.ovn import claims
from neutron_consistency.actions.ovn import edits
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Json
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.db import rows as sql_rows
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

_UNCONFIRMED = 'OVN did not confirm the transaction.'
_CHANGED_SINCE = 'The resource has changed since its repair.'
_PAUSES_FOR_STATUS = (0.2, 0.3, 0.5, 1, 2, 3, 3)


class OvnAction(base.Action):
    """It sends one transaction to OVN, and may then ask Neutron's task.

    :param removes: These rows are removed, with all that they own.
    :param relies_on: These rows must still be as they were read.
    :param asks: The task is to write these resources.
    :param needs: This names what OVN lacks, and must have first.
    """

    is_proven_by_its_check = True
    unfinished: ClassVar[str] = 'OVN took the change, but still differs.'

    def __init__(
        self,
        *changes: edits.Edit,
        removes: Sequence[Row] = (),
        relies_on: Sequence[Row] = (),
        asks: Sequence[ovn_revisions.Key] = (),
        needs: str | None = None,
    ) -> None:
        self._edits, self._removes = changes, removes
        self._relies_on, self._asks, self._needs = relies_on, asks, needs

    def execute(self, cloud: Cloud, repair: base.Repair) -> None:
        # Earlier repairs of this pass may have changed the rows around it.
        fresh = repair.recheck()
        assert isinstance(fresh, OvnAction)
        if fresh._needs:
            raise exceptions.NotYet(
                f'It needs {fresh._needs} in OVN first. Run "repair" again '
                'when that is there.'
            )
        note = fresh._write(cloud, repair)
        if fresh._took_hold(cloud):
            try:
                repair.recheck()
            except exceptions.Gone:
                return repair.finish(note)
            except exceptions.Changed:
                pass
            except exceptions.Unknown as error:
                raise exceptions.Pending(str(error)) from error
        raise exceptions.Pending(note or self.unfinished)

    def _write(self, cloud: Cloud, repair: base.Repair) -> str | None:
        database = self._database(cloud)
        planned = [*self._edits]
        if self._removes:
            planned += edits.removal(database, self._removes)
        operations = [
            *map(edits.unchanged, [*self._relies_on, *self._removes]),
            *edits.transaction(planned),
        ]
        # Asking the task again gives an undo nothing more to take back.
        if any(map(_alters, planned)) or not repair.is_pending():
            repair.write_ahead(self._changes(cloud, planned))
        is_confirmed = not operations or _commit(database, operations)
        for key in self._asks:
            cloud.db.write(ovn_revisions.ask_for, key)
        return None if is_confirmed else _UNCONFIRMED

    @staticmethod
    def _database(cloud: Cloud) -> ovsdb.Database:
        return cloud.ovn.north

    def _changes(self, cloud: Cloud, planned: list[edits.Edit]) -> Json:
        """Return all that the journal must keep for an undo."""
        owners = claims.owners(cloud, [edit.inverse() for edit in planned])
        with cloud.db.read() as db:
            revisions = [ovn_revisions.of(db, key) for key in self._asks]
        return {
            'edits': edits.dump(planned),
            'asked': [list(key) for key in self._asks],
            'revisions': revisions,
            'owners': sorted({each.resource for each in owners}),
            'claims': [[each.claim, each.resource] for each in owners],
        }

    def _took_hold(self, cloud: Cloud) -> bool:
        """Return whether the change may show by now."""
        return True

    @classmethod
    def revert(
        cls, cloud: Cloud, changes: base.Changes, undo: base.Undo
    ) -> str:
        inverse = cls._inverse(cloud, changes)
        database = cls._database(cloud)
        _ = database.tables  # If OVN is out of reach, nothing is journalled.
        for owner in claims.owners(cloud, inverse):
            if _is_new(owner, changes, undo):
                raise exceptions.Refused(
                    f'{owner.claim} now belongs to {owner.resource}.'
                )
        undo.write_ahead()
        if not _commit(database, edits.transaction(inverse, is_undo=True)):
            try:
                database.write(edits.proof(inverse))
            except exceptions.Changed:
                raise exceptions.NoAnswer(_UNCONFIRMED) from None
        return undo.commit(lambda db: "OVN's rows are as before the repair.")

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        return [edit.inverse() for edit in edits.load(changes['edits'])][::-1]


def _alters(edit: edits.Edit) -> bool:
    if isinstance(edit, edits.Link) or not (edit.before and edit.after):
        return True
    return any(edit.before[key] != new for key, new in edit.after.items())


def _is_new(
    owner: claims.Owner, changes: base.Changes, undo: base.Undo
) -> bool:
    if 'claims' in changes:
        return [owner.claim, owner.resource] not in changes['claims']
    # An older entry names only some owners. Neutron keeps whole seconds.
    repaired_at = undo.repaired_at.replace(microsecond=0)
    is_older = owner.changed_at and owner.changed_at < repaired_at
    return not is_older and owner.resource not in changes['owners']


def _commit(database: ovsdb.Database, operations: list[Json]) -> bool:
    """Send the transaction, and return whether OVN confirmed it."""
    try:
        database.write(operations)
    except exceptions.NoAnswer:
        # Its waits let it commit at most once, so the next leader gets it too.
        try:
            database.write(operations)
        except exceptions.ConsistencyError:
            return False
    return True


class Remove(OvnAction):
    name = 'remove-ovn-rows'
    verb = 'remove'


class RemoveFromSouth(OvnAction):
    name = 'remove-ovn-southbound-rows'
    verb = 'remove'

    @staticmethod
    def _database(cloud: Cloud) -> ovsdb.Database:
        return cloud.ovn.south


class Correct(OvnAction):
    name = 'correct-ovn-rows'
    verb = 'correct'


class _ByNeutron(OvnAction):
    """Neutron knows its release's options, so it writes whole resources."""

    unfinished = (
        "Neutron's maintenance task will write it within five minutes. The "
        'next "repair --apply" or scan reads OVN again, and completes the '
        'journal.'
    )

    def _took_hold(self, cloud: Cloud) -> bool:
        return False


class Rebuild(_ByNeutron):
    """Neutron writes the rows of a resource that OVN lacks.

    :param builds: Neutron will add these rows, and an undo removes them.
    """

    name = 'rebuild-ovn-rows'
    verb = 'rebuild'

    def __init__(
        self,
        *changes: edits.Edit,
        asks: Sequence[ovn_revisions.Key],
        builds: built_rows.BuiltRows,
        removes: Sequence[Row] = (),
    ) -> None:
        super().__init__(*changes, asks=asks, removes=removes)
        self._builds = builds

    def _changes(self, cloud: Cloud, planned: list[edits.Edit]) -> Json:
        built = self._builds.before(cloud.ovn.north)._asdict()
        return {**super()._changes(cloud, planned), 'built': built}

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        built = built_rows.BuiltRows(**changes['built'])
        key = ovn_revisions.Key(*changes['asked'][0])
        now = cloud.db.ask(ovn_revisions.of, key)
        # The rebuild itself revises these, by their status.
        has_status = built.table in (ovn.PORT, ovn.NAT)
        if now != changes['revisions'][0] and not has_status:
            raise exceptions.Refused(_CHANGED_SINCE)
        # Neutron has itself replaced the revisions that we outdated.
        removed = [
            edit
            for edit in super()._inverse(cloud, changes)
            if isinstance(edit, edits.Link) or edit.before is None
        ]
        return built.removal(cloud.ovn.north) + removed


class Rewrite(_ByNeutron):
    """Neutron writes over one row. The journal keeps it as it was read."""

    name = 'rewrite-ovn-row'
    verb = 'rewrite'

    def __init__(self, row: Row, key: ovn_revisions.Key) -> None:
        before = {k: v for k, v in row.columns.items() if k != 'up'}
        change = edits.outdate(row)._replace(before=before)
        super().__init__(change, asks=[key])

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        (edit,) = changes['edits']
        old = Row(edit['table'], edit['uuid'], edit['before'])
        columns = ' '.join(old.columns)
        for now in cloud.ovn.north.get(old.table, columns, [old.uuid]):
            if now.external_ids.get(ovn.REVISION) == str(
                changes['revisions'][0]
            ):
                return [edits.update(now, **old.columns)]
        raise exceptions.Refused(_CHANGED_SINCE)


class Wake(OvnAction):
    """northd sets `up` again at once, and Neutron hears of that."""

    name = 'wake-ovn-port'
    verb = 'wake'
    unfinished = 'Neutron has not yet set the port to ACTIVE.'

    def __init__(self, port: Row) -> None:
        super().__init__(edits.update(port, up=False), relies_on=[port])
        self._port_id = port.name

    def _took_hold(self, cloud: Cloud) -> bool:
        for pause in _PAUSES_FOR_STATUS:
            time.sleep(pause)
            with cloud.db.read() as db:
                port = sql_rows.get(db, t.ports, id=self._port_id)
            if not port or port.status == terms.ACTIVE:
                return True
        return False

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        raise exceptions.Refused(
            'There is nothing to put back: ovn-northd has set the row as it '
            'was. The port is up, so it stays ACTIVE.'
        )
