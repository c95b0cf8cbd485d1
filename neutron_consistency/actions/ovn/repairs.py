"""These actions repair OVN's databases.

Each plans its edits, which `reconciler/ovn_batch.py` journals and sends. It is
done only when its check, run again, no longer finds the fault.
"""

from __future__ import annotations

import enum
import time
from typing import ClassVar, Iterable, Sequence

from neutron_consistency.actions import base
from neutron_consistency.actions.ovn import claims
from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import placing
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.drafter import Draft
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

UNCONFIRMED = 'OVN did not confirm the transaction.'
# Neutron takes five seconds for each router port before it hears of the next.
_PAUSES_FOR_STATUS = (0.2, 0.3, 0.5, 1, 2, 3, 3, 5, 5, 10)
# Two changes that come closer than this may reach Neutron as none.
_SECONDS_DOWN = 1


class Stage(enum.IntEnum):
    """Repairs run in this order, since a row needs those of earlier stages."""

    REMOVAL = enum.auto()
    HOLDER = enum.auto()  # These are switches, port groups and address sets.
    CONTENT = enum.auto()  # These are DHCP options and ACLs.
    PORT = enum.auto()
    MEMBERSHIP = enum.auto()
    ROUTER = enum.auto()
    GATEWAY = enum.auto()
    ROUTING = enum.auto()
    STATUS = enum.auto()


class Drafts:
    """The actions of one batch share these drafts."""

    def __init__(self, cloud: Cloud, drafts: dict[str, Draft]) -> None:
        self._drafts = {
            key: placing.IndexedDraft(draft, cloud.ovn.north)
            for key, draft in drafts.items()
        }
        self.holders: dict[tuple[str, str], Row | None] = {}

    def of(self, subjects: Sequence[Subject]) -> placing.IndexedDraft:
        draft = self._drafts[subjects[0].part_of]
        for why in filter(None, (draft.errors.get(s.id) for s in subjects)):
            raise exceptions.Refused(f"Neutron's OVN client failed: {why}")
        return draft


class OvnAction(base.Action):
    """It changes OVN in one transaction.

    :param removes: These rows are removed, with all that they own.
    :param relies_on: These rows must still be as they were read.
    :param needs: This names what OVN lacks, and must have first.
    """

    is_proven_by_its_check = True
    # The table ovn_revision_numbers shows which requests are in flight.
    needs_grace_period = False
    unfinished: ClassVar[str] = 'OVN took the change, but still differs.'
    stage = Stage.REMOVAL
    # Neutron's client must work out the rows of these.
    subjects: Sequence[Subject] = ()
    # A request for one of the resources with these ids writes the same rows.
    writers: Sequence[str] = ()

    def __init__(
        self,
        *changes: edits.Edit,
        removes: Sequence[Row] = (),
        relies_on: Sequence[Row] = (),
        needs: str | None = None,
    ) -> None:
        self._edits, self._removes, self._needs = changes, removes, needs
        self.relies_on = (*relies_on, *removes)

    def plan(
        self, cloud: Cloud, drafts: Drafts, seed: str
    ) -> list[edits.Edit]:
        """Return the edits. The seed is the same on each node."""
        if self._needs:
            raise exceptions.NotYet(f'It needs {self._needs} in OVN first.')
        if not self._removes:
            return [*self._edits]
        return [
            *self._edits,
            *edits.removal(self.database(cloud), self._removes),
        ]

    @staticmethod
    def database(cloud: Cloud) -> ovsdb.Database:
        return cloud.ovn.north

    @staticmethod
    def changes(cloud: Cloud, planned: list[edits.Edit]) -> base.Changes:
        """Return all that the journal must keep for an undo."""
        owners = claims.owners(cloud, edits.inverse(planned))
        return {
            'edits': edits.dump(planned),
            'claims': [[each.claim, each.resource] for each in owners],
        }

    @classmethod
    def follow_up(cls, cloud: Cloud, sent: Sequence[OvnAction]) -> None:
        """Finish what these actions have begun, before their checks run."""

    @classmethod
    def revert(
        cls, cloud: Cloud, changes: base.Changes, undo: base.Undo
    ) -> str:
        inverse = cls._inverse(cloud, changes)
        database = cls.database(cloud)
        _ = database.tables  # If OVN is out of reach, nothing is journalled.
        for owner in claims.owners(cloud, inverse):
            if _is_new(owner, changes, undo):
                raise exceptions.Refused(
                    f'{owner.claim} now belongs to {owner.resource}.'
                )
        undo.write_ahead()
        take_back(database, inverse)
        return undo.commit(lambda db: "OVN's rows are as before the repair.")

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        return edits.inverse(edits.load(changes['edits']))


def _is_new(
    owner: claims.Owner, changes: base.Changes, undo: base.Undo
) -> bool:
    """Return whether the owner has got its claim only since the repair."""
    if 'claims' in changes:
        return [owner.claim, owner.resource] not in changes['claims']
    # Earlier releases journalled only some owners, so the time counts too.
    # Neutron keeps that in whole seconds.
    repaired_at = undo.repaired_at.replace(microsecond=0)
    predates_it = owner.changed_at and owner.changed_at < repaired_at
    return not predates_it and owner.resource not in changes['owners']


def commit(database: ovsdb.Database, operations: list[ovsdb.Json]) -> bool:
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


def take_back(database: ovsdb.Database, inverse: list[edits.Edit]) -> None:
    """Send the edits that take a repair back, and make sure of them."""
    if not commit(database, edits.transaction(inverse, is_undo=True)):
        try:
            database.write(edits.proof(inverse))
        except exceptions.Changed:
            raise exceptions.NoAnswer(UNCONFIRMED) from None


class Remove(OvnAction):
    name = 'remove-ovn-rows'
    verb = 'remove'


class RemoveFromSouth(OvnAction):
    name = 'remove-ovn-southbound-rows'
    verb = 'remove'

    @staticmethod
    def database(cloud: Cloud) -> ovsdb.Database:
        return cloud.ovn.south


class Correct(OvnAction):
    """It puts a port into a port group, or takes it out."""

    name = 'correct-ovn-rows'
    verb = 'correct'
    stage = Stage.MEMBERSHIP


class _Drafted(OvnAction):
    """Neutron works out the rows, and we write those that the parts select."""

    def __init__(
        self,
        stage: Stage,
        subjects: Iterable[Subject],
        *parts: placing.Part,
        changes: Sequence[edits.Edit] = (),
        removes: Sequence[Row] = (),
    ) -> None:
        super().__init__(*changes, removes=removes)
        self.stage, self.subjects, self._parts = stage, tuple(subjects), parts
        self.relies_on += tuple(
            part.existing for part in parts if part.existing
        )

    def plan(
        self, cloud: Cloud, drafts: Drafts, seed: str
    ) -> list[edits.Edit]:
        placement = placing.Placement(
            cloud.ovn.north, drafts.of(self.subjects), seed, drafts.holders
        )
        placed = placement.plan(self._parts, self.subjects[0].id)
        if not placed:
            raise exceptions.Refused(
                'With these configuration files, Neutron would write what OVN '
                'has now. Are they the ones that its server reads?'
            )
        return placed + self._with(placed) + super().plan(cloud, drafts, seed)

    def _with(self, placed: list[edits.Edit]) -> list[edits.Edit]:
        """Return the edits that must go together with the placed ones."""
        return []

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        inverse = super()._inverse(cloud, changes)
        _require_unused(cloud.ovn.north, inverse)
        return inverse


class Rebuild(_Drafted):
    name = 'add-ovn-rows'
    verb = 'rebuild'


class Rewrite(_Drafted):
    name = 'write-ovn-rows'
    verb = 'rewrite'


class RebuildDhcp(Rebuild):
    """:param users: These switch ports get the options, in that column."""

    def serving(self, users: list[Row], column: str) -> RebuildDhcp:
        self._users, self._column = users, column
        return self

    def _with(self, placed: list[edits.Edit]) -> list[edits.Edit]:
        options = {self._column: ovsdb.reference(placed[0].uuid)}
        return [edits.update(port, **options) for port in self._users]


def require_unplugged(row: Row) -> None:
    if row.table == ovn.PORT and ovn.is_live(row):
        raise exceptions.Refused(
            'The port is up on a chassis, so this would cut off its server.'
        )


def _require_unused(north: ovsdb.Database, undo: list[edits.Edit]) -> None:
    """Refuse to remove a row that something else has come to need."""
    changes = [edit for edit in undo if isinstance(edit, edits.Change)]
    doomed = [
        row
        for change in changes
        if change.after is None
        for row in north.get(change.table, '', [change.uuid])
    ]
    for row in doomed:
        require_unplugged(row)
    known = {change.uuid for change in changes}
    for edit in edits.removal(north, doomed) if doomed else ():
        if edit.uuid in known:
            continue
        if isinstance(edit, edits.Change):
            what = f'It now holds {edit.table} row {edit.uuid}'
        elif edit._replace(is_optional=False) not in undo:
            what = f'{edit.table} row {edit.uuid} now refers to it'
        else:
            continue
        raise exceptions.Refused(
            f'{what}, which this repair did not write. If another repair did, '
            'undo that one first.'
        )


class Wake(OvnAction):
    """The row goes down and up again, and Neutron hears of that."""

    name = 'wake-ovn-port'
    verb = 'wake'
    unfinished = 'Neutron has not yet set the port to ACTIVE. Is it running?'
    stage = Stage.STATUS

    def __init__(self, port: Row) -> None:
        super().__init__(edits.update(port, up=False), relies_on=[port])
        self._port = port

    @classmethod
    def follow_up(cls, cloud: Cloud, sent: Sequence[OvnAction]) -> None:
        ports = [each._port for each in sent if isinstance(each, Wake)]
        # An old northd sets `up` again by itself, and a new one does not.
        routers = {p.name for p in ports if p.one('type') == 'router'}
        # If the wait or the reading fails, each port that was up is up again.
        up = routers | {port.name for port in ports if port.one('up')}
        try:
            time.sleep(_SECONDS_DOWN)
            up = routers | (
                northd.claimed(cloud.ovn) & {p.name for p in ports}
            )
        finally:
            raised = (edits.update(p, up=True) for p in ports if p.name in up)
            cloud.ovn.north.write([each.operation() for each in raised])
        query = sql.select(t.ports.c.id).where(
            t.ports.c.status != terms.ACTIVE
        )
        for pause in _PAUSES_FOR_STATUS:
            time.sleep(pause)
            with cloud.db.read() as db:
                if not list(paging.among(db, query, t.ports.c.id, up)):
                    return

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        return []  # The row is already as it was, and the port is truly up.
