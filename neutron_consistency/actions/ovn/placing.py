"""This module turns the drafted rows that a finding is about into edits.

All other rows of a draft are left out, so Neutron's side effects never reach
OVN. A reference between drafted rows becomes one between the real rows.
"""

from __future__ import annotations

import collections
from typing import Any, Iterator, Mapping, NamedTuple, Sequence
import uuid as uuids

from neutron_consistency.actions.ovn import edits
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.drafter import Draft
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions

# These columns, or else the name, match a drafted row to a real one.
_IDENTITY = {
    ovn.ACL: ('direction', 'priority', 'match'),
    ovn.BFD: ('logical_port', 'dst_ip'),
    ovn.NAT: ('type', 'external_ip', 'logical_ip'),
    ovn.QOS: ('direction', 'match'),
    ovn.ROUTE: ('ip_prefix', 'nexthop'),
}
_IDENTITY_LABELS = {ovn.DHCP: ('subnet_id', 'port_id'), ovn.DNS: ('ls_name',)}
# Many resources share these tables' sets, so members are linked one by one.
_HOLDERS = (ovn.SWITCH, ovn.ROUTER, ovn.GROUP)
_CHASSIS_COLUMNS = dict(
    zip(('gateway_chassis', 'ha_chassis'), ovn.GATEWAY_HOSTS)
)
# Others may have keys in these maps, which stay.
_MERGED = ('external_ids', 'other_config', 'options', 'vips')
# Neutron itself replaces the options of these at each update.
_WHOLE_OPTIONS = (ovn.PORT, ovn.DHCP)
# Neutron writes these keys only sometimes, and else removes them.
_OPTIONAL = (
    ovn.PORT_FLOATING_IP,
    'gateway_mtu',
    'redirect-type',
    'reside-on-redirect-chassis',
)
# From this schema on, northd clears a tag that has no tag_request.
_TAG_NEEDS_REQUEST = (7, 18)


class Part(NamedTuple):
    """A part selects the drafted rows that a finding is about."""

    table: str
    # The rows have these values, in columns or in external_ids.
    values: Mapping[str, str] = {}
    # The drafted row is written over this one, whatever it has.
    existing: Row | None = None
    # Only these columns are written, and only to a row that exists.
    columns: Sequence[str] = ()


class IndexedDraft:
    """The findings of a batch share this, so that none walks all rows."""

    def __init__(self, draft: Draft, north: ovsdb.Database) -> None:
        self.errors, self.rows = draft.errors, {r.uuid: r for r in draft.rows}
        self.references = collections.defaultdict(list)
        for each in edits.references(north.tables):
            self.references[each.table].append(each.column)
        self.holders = collections.defaultdict(list)
        for row in (r for r in draft.rows if r.table in _HOLDERS):
            for column in self.references[row.table]:
                for member in row.all(column):
                    self.holders[member].append((row, column))
        self._by_value = collections.defaultdict(list)
        for row in draft.rows:
            for pair in (None, *_values(row).items()):
                self._by_value[row.table, pair].append(row)

    def select(self, part: Part) -> list[Row]:
        wanted = part.values.items()
        found = self._by_value[part.table, next(iter(wanted), None)]
        return [row for row in found if wanted <= _values(row).items()]


class Placement:
    """A placement plans the edits of one finding.

    :param seed: Two nodes that repair one finding derive the same UUIDs from
        this, so only one of them can add a row.
    :param holders: This remembers the real holders, for a whole batch.
    """

    def __init__(
        self,
        north: ovsdb.Database,
        draft: IndexedDraft,
        seed: str,
        holders: dict[tuple[str, str], Row | None],
    ) -> None:
        self._north, self._draft, self._seed = north, draft, seed
        self._holders = holders
        self._parts: dict[str, Part] = {}
        # These are the real UUIDs, by the identities of drafted rows.
        self._placed: dict[object, str] = {}
        self._added: dict[str, edits.Change] = {}
        self._edits: dict[object, edits.Edit] = {}

    def plan(self, parts: Sequence[Part], own_id: str) -> list[edits.Edit]:
        """:param own_id: New releases give a row the id of its resource."""
        self._own_id = own_id
        for part in parts:
            for row in self._draft.select(part):
                self._parts.setdefault(row.uuid, part)
        for uuid, part in self._parts.items():
            row = self._draft.rows[uuid]
            if part.columns and not (part.existing or self._real(row)):
                continue
            self._place(row)
        return [*self._added.values(), *self._edits.values()]

    def _place(self, row: Row) -> str:
        """Plan the row and all that it refers to. Return its real UUID."""
        key, part = _identity(row), self._parts.get(row.uuid)
        if key not in self._placed:
            real = self._real(row, part)
            self._placed[key] = real.uuid if real else self._new_uuid(row)
            if not real:
                self._add(row, self._placed[key], part)
            elif part:
                self._overwrite(real, row, part)
        if part and not (part.existing or part.columns):
            self._link(row, self._placed[key])
        return self._placed[key]

    def _real(self, row: Row, part: Part | None = None) -> Row | None:
        if part and part.existing:
            for real in self._north.get(row.table, '', [part.existing.uuid]):
                return real
            raise exceptions.Changed('Its rows in OVN have changed.')
        # The search for a switch port is slow, and its name is unique anyway.
        if row.table in (ovn.PORT, *ovn.GATEWAY_HOSTS):
            return None
        found = self._north.select(row.table, '', *_clauses(row))
        # Such a row is ours only in the switch, router or group that we mean.
        if found and row.table in (ovn.ACL, ovn.NAT, ovn.QOS, ovn.ROUTE):
            held = self._beside(row)
            found = [each for each in found if each.uuid in held]
        is_linked = part and not part.columns and row.table == ovn.ROUTER_PORT
        if found and is_linked and found[0].uuid not in self._beside(row):
            raise exceptions.Refused(f'Another router in OVN has {row.name}.')
        return next((r for r in found if _identity(r) == _identity(row)), None)

    def _beside(self, row: Row) -> set[str]:
        """Return the real members of the set that holds the drafted row."""
        return {
            member
            for holder, column in self._draft.holders[row.uuid]
            if (real := self._real_holder(holder))
            for now in self._north.get(real.table, column, [real.uuid])
            for member in now.all(column)
        }

    def _new_uuid(self, row: Row) -> str:
        if row.uuid == self._own_id and not any(
            self._north.get(row.table, '_uuid', [row.uuid])
        ):
            return row.uuid
        name = f'{self._seed} {_identity(row)}'
        return str(uuids.uuid5(uuids.NAMESPACE_OID, name))

    def _add(self, row: Row, uuid: str, part: Part | None) -> None:
        if not part and row.table == ovn.ROUTER_PORT:
            raise exceptions.NotYet(f'It needs {row.name} in OVN first.')
        columns = {
            **row.columns,
            **dict(self._columns(row, self._own_columns(row))),
        }
        for name in self._shared_sets(row):
            columns[name] = ovsdb.set_of([])
        _set_tag(columns)
        self._added[uuid] = edits.Change(row.table, uuid, None, columns)

    def _overwrite(self, real: Row, row: Row, part: Part) -> None:
        names = {*(part.columns or self._own_columns(row))}
        for name in names & _CHASSIS_COLUMNS.keys():
            table = _CHASSIS_COLUMNS[name]
            old = list(self._north.get(table, '', real.all(name)))
            new = (self._draft.rows[uuid] for uuid in row.all(name))
            if ovn.placed(old) == ovn.placed(new):
                names.remove(name)
            else:  # OVN would drop these by itself, but an undo needs them.
                self._edits.update(
                    (r.uuid, edits.Change(*r, None)) for r in old
                )
        wanted = {
            name: _merged(real, name, value)
            for name, value in self._columns(row, names)
        }
        _set_tag(wanted)
        differing = {
            name: value
            for name, value in wanted.items()
            if _plain(value) != _plain(real.columns[name])
        }
        if differing:
            # A request changes the labels too, so the edit then fails.
            differing.setdefault('external_ids', real.columns['external_ids'])
            self._edits[real.uuid] = edits.update(real, **differing)

    def _shared_sets(self, row: Row) -> list[str]:
        return (
            self._draft.references[row.table] if row.table in _HOLDERS else []
        )

    def _own_columns(self, row: Row) -> set[str]:
        """Return the columns that only Neutron writes, for this row alone."""
        left_out = {*edits.WRITTEN_BY_OVN, *self._shared_sets(row)} - {'tag'}
        return row.columns.keys() - left_out

    def _columns(self, row: Row, names: set[str]) -> Iterator[tuple[str, Any]]:
        """Yield the values of these columns, with real references."""
        for name in names:
            value = row.columns[name]
            if name in self._draft.references[row.table]:
                targets = filter(
                    None, map(self._draft.rows.get, row.all(name))
                )
                value = ovsdb.set_of(
                    ovsdb.reference(self._place(each)) for each in targets
                )
            elif name == 'tag_request' and self._tag_needs_request:
                value = ovn.tag(row) or value
            yield name, value

    @property
    def _tag_needs_request(self) -> bool:
        version = self._north.schema['version'].split('.')
        return tuple(map(int, version)) >= _TAG_NEEDS_REQUEST

    def _link(self, row: Row, uuid: str) -> None:
        member = ovsdb.reference(uuid)
        for holder, column in self._draft.holders[row.uuid]:
            if holder.uuid in self._parts:
                self._place(holder)
            new = self._added.get(self._placed.get(_identity(holder), ''))
            if new and new.after:
                members = new.after[column][1]
                members += [] if member in members else [member]
                continue
            real = self._real_holder(holder)
            if not real:
                raise exceptions.NotYet(
                    f'It needs {holder.name} in OVN first.'
                )
            if uuid in self._added or not self._north.select(
                real.table,
                '_uuid',
                ['_uuid', '==', ovsdb.reference(real.uuid)],
                [column, 'includes', member],
            ):
                link = edits.Link(real.table, real.uuid, column, uuid)
                self._edits[link] = link

    def _real_holder(self, holder: Row) -> Row | None:
        """Of two with one name, return the one that the checks compare."""
        key = holder.table, holder.name
        if key not in self._holders:
            found = self._north.select(holder.table, 'name', *_clauses(holder))
            if len(found) > 1:
                ids = [row.uuid for row in found]
                found = list(self._north.get(holder.table, 'ports', ids))
                found.sort(key=lambda row: (-len(row.all('ports')), row.uuid))
            self._holders[key] = next(iter(found), None)
        return self._holders[key]


def _set_tag(columns: dict[str, Any]) -> None:
    """Do what northd will do, so that the port is never without its VLAN."""
    if _plain(columns.get('tag_request', ovsdb.set_of([]))):
        columns['tag'] = columns['tag_request']


def _values(row: Row) -> dict[str, str]:
    plain = {k: v for k, v in row.columns.items() if isinstance(v, str)}
    return {**row.external_ids, **plain}


def _identity(row: Row) -> tuple[object, ...]:
    if row.table in _IDENTITY_LABELS:
        return row.table, *map(
            row.external_ids.get, _IDENTITY_LABELS[row.table]
        )
    if row.table == 'HA_Chassis':
        return row.table, row.uuid
    return row.table, *map(row.one, _IDENTITY.get(row.table, ['name']))


def _clauses(row: Row) -> list[ovsdb.Clause]:
    if row.table in _IDENTITY_LABELS:
        labels = row.external_ids
        keys = (k for k in _IDENTITY_LABELS[row.table] if k in labels)
        return [ovn.has_external_id(key, labels[key]) for key in keys]
    columns = _IDENTITY.get(row.table, ['name'])
    return [[column, '==', row.columns[column]] for column in columns]


def _merged(real: Row, column: str, drafted: Any) -> Any:
    """Return the drafted value, with what must stay of the real one."""
    if column not in _MERGED:
        return drafted
    has, wanted = real.map(column), dict(drafted[1])
    if column != 'options' or real.table not in _WHOLE_OPTIONS:
        others = {k: v for k, v in has.items() if k not in _OPTIONAL}
        return ovsdb.map_of({**others, **wanted})
    # Neutron draws the DHCP server's MAC at random, and clients remember it.
    key = 'server_mac' if 'server_mac' in wanted else 'server_id'
    if key in wanted and ovn.is_mac(has.get(key)) and ovn.is_mac(wanted[key]):
        wanted[key] = has[key]
    return ovsdb.map_of(wanted)


def _plain(value: Any) -> list[str]:
    """Return the value in a form that ignores its order and its spelling."""
    return sorted(map(repr, ovsdb.members(value)))
