"""These undo the journal entries of format 3 that asked Neutron's task.

The task built its rows after the entry was written, so the entry says how to
find them. No repair writes such entries any more.
"""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple, Optional, Sequence

from neutron_consistency.actions import base
from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.db.neutron import ovn_revisions

_CHANGED_SINCE = 'The resource has changed since its repair.'

# A pattern has the allowed values of some columns or external_ids of a row.
Pattern = Mapping[str, Sequence[Optional[str]]]

# Other repairs, or other owners, put their rows into these columns.
_HOLDS = {
    ovn.SWITCH: {'ports': ovn.PORT, 'acls': ovn.ACL},
    ovn.GROUP: {'ports': ovn.PORT, 'acls': ovn.ACL},
    ovn.ROUTER: {
        'policies': ovn.POLICY,
        **{column: table for table, column in ovn.ROUTER_COLUMNS.items()},
    },
}


class BuiltRows(NamedTuple):
    """The journal has these fields."""

    table: str
    where: ovsdb.Clause
    # Neutron builds rows like these in the columns of those rows.
    parts: dict[str, Pattern]
    # The rows with these UUIDs fit too, but were there before the repair.
    had: Sequence[str] = ()
    # A row that does not fit this is a later request's.
    itself: Pattern | None = None

    def removal(self, north: ovsdb.Database) -> list[edits.Edit]:
        """Return the edits that remove what the task has built.

        :raises Refused: if they would remove anything else.
        """
        doomed: list[Row] = []
        for row in north.select(self.table, '', self.where):
            held = list(self._held(north, row))
            if row.uuid in self.had:
                doomed += [
                    p for p, fits in held if fits and p.uuid not in self.had
                ]
            elif not _fits(row, self.itself or {}):
                raise exceptions.Refused(
                    f'{row} may be from a later request, so it stays.'
                )
            else:
                _require_unused(row, [p for p, fits in held if not fits])
                doomed.append(row)
        return edits.removal(north, doomed)

    def _held(
        self, north: ovsdb.Database, row: Row
    ) -> Iterator[tuple[Row, bool]]:
        """Yield each part of the row, and whether Neutron builds that too."""
        for column, table in _HOLDS.get(row.table, {}).items():
            pattern = self.parts.get(column)
            for part in north.get(table, '', row.all(column)):
                yield part, pattern is not None and _fits(part, pattern)


def _fits(row: Row, pattern: Pattern) -> bool:
    return all(
        (row.one(key) if key in row.columns else row.external_ids.get(key))
        in values
        for key, values in pattern.items()
    )


class Rebuilt(repairs.OvnAction):
    name = 'rebuild-ovn-rows'
    verb = 'rebuild'

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        built = BuiltRows(**changes['built'])
        _, id = changes['asked'][0]
        now = cloud.db.ask(ovn_revisions.current, [id]).get(id)
        # The rebuild itself revises these, by their status.
        has_status = built.table in (ovn.PORT, ovn.NAT)
        if now != changes['revisions'][0] and not has_status:
            raise exceptions.Refused(_CHANGED_SINCE)
        # Neutron has itself replaced the revisions that the repair lowered.
        removed = [
            edit
            for edit in super()._inverse(cloud, changes)
            if isinstance(edit, edits.Link) or edit.before is None
        ]
        return built.removal(cloud.ovn.north) + removed


class Rewritten(repairs.OvnAction):
    name = 'rewrite-ovn-row'
    verb = 'rewrite'

    @classmethod
    def _inverse(cls, cloud: Cloud, changes: base.Changes) -> list[edits.Edit]:
        (edit,) = changes['edits']
        old = Row(edit['table'], edit['uuid'], edit['before'])
        revision = str(changes['revisions'][0])
        columns = ' '.join(old.columns)
        for now in cloud.ovn.north.get(old.table, columns, [old.uuid]):
            if now.external_ids.get(ovn.REVISION) == revision:
                return [edits.update(now, **old.columns)]
        raise exceptions.Refused(_CHANGED_SINCE)


def _require_unused(row: Row, others: list[Row]) -> None:
    if others:
        raise exceptions.Refused(
            f'{row} now holds {others[0]}, which this repair did not build. '
            'If another repair did, undo that one first.'
        )
    if row.table == ovn.PORT and row.one('type') == 'router':
        raise exceptions.Refused("The port is now a router's interface.")
    repairs.require_unplugged(row)
