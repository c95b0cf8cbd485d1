"""An undo removes the rows that Neutron's task has built for a repair.

They do not exist when the repair is journalled, so it keeps how to find them.
"""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple, Optional, Sequence

from neutron_consistency.actions.ovn import edits
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions

# A pattern has the allowed values of some columns or external_ids of a row.
Pattern = Mapping[str, Sequence[Optional[str]]]

# Other repairs, or other owners, put their rows into these columns.
_HOLDS = {
    ovn.SWITCH: {'ports': ovn.PORT, 'acls': ovn.ACL},
    ovn.GROUP: {'ports': ovn.PORT, 'acls': ovn.ACL},
    ovn.ROUTER: {
        'ports': ovn.ROUTER_PORT,
        'nat': ovn.NAT,
        'static_routes': ovn.ROUTE,
        'policies': ovn.POLICY,
        'load_balancer': ovn.BALANCER,
    },
}


class BuiltRows(NamedTuple):
    """The journal keeps this, so its fields may never change."""

    table: str
    where: ovsdb.Clause
    # Neutron builds rows like these in the columns of those rows.
    parts: dict[str, Pattern]
    # The rows with these UUIDs fit too, but were there before the repair.
    had: Sequence[str] = ()
    # A row that does not fit this is a later request's.
    itself: Pattern | None = None

    @classmethod
    def named(cls, table: str, name: str, **parts: Pattern) -> BuiltRows:
        return cls(table, ['name', '==', name], parts)

    @classmethod
    def with_external_id(
        cls, table: str, key: str, value: str, itself: Pattern | None = None
    ) -> BuiltRows:
        return cls(table, ovn.has_external_id(key, value), {}, itself=itself)

    def before(self, north: ovsdb.Database) -> BuiltRows:
        had = []
        for row in north.select(self.table, '', self.where):
            held = self._held(north, row)
            had += [row.uuid, *(part.uuid for part, fits in held if fits)]
        return self._replace(had=had)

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


def _require_unused(row: Row, others: list[Row]) -> None:
    if others:
        raise exceptions.Refused(
            f'{row} now holds {others[0]}, which this repair did not build. '
            'If another repair did, undo that one first.'
        )
    if row.table != ovn.PORT:
        return
    if row.one('type') == 'router':
        raise exceptions.Refused("The port is now a router's interface.")
    if row.one('up') and row.one('type') != 'localport':
        raise exceptions.Refused(
            'The port is up on a chassis, so this would cut off its server.'
        )
