"""Each way to damage one row, column or key that Neutron has written."""

import contextlib
import re
import typing

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.servers import northbound

_EMPTY = ('', 0, ['set', []], ['map', []])
# OVN's own daemons write these.
_NOT_NEUTRONS = ('up', 'status')
_OTHER = '11111111-2222-3333-4444-555555555555'
_UUID = r'[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}'
_CHANGES = (
    (_UUID, lambda id: _OTHER.replace('-', id[0][8])),
    (r'(?i)^true$', 'false'),
    (r'(?i)^false$', 'true'),
    (r'^(\w\w:){5}\w\w', '02:00:00:00:00:99'),
    (r'\d+\.\d+\.\d+\.', '192.168.99.'),
    (r'^\d+$', '77'),
    (r'$', 'x'),
)


class Case(typing.NamedTuple):
    name: str
    operations: list


class Northbound:
    """The northbound database, with its healthy rows kept aside."""

    def __init__(self, remote):
        self.north = ovsdb.Database('OVN_Northbound', [remote], None, 60)
        self._tables = [t for t in northbound.TABLES if t in self.north.tables]
        self.healthy = [
            r for t in self._tables for r in self.north.select(t, '')
        ]

    def heal(self):
        self.north.write(
            [{'op': 'delete', 'table': t, 'where': []} for t in self._tables]
        )
        self.north.write(
            [
                {'op': 'insert', 'table': table, 'uuid': uuid, 'row': columns}
                for table, uuid, columns in self.healthy
            ]
        )

    def cases(self):
        """Return one case for each name. Rows of one kind share names."""
        found = {}
        for row in sorted(self.healthy, key=lambda row: -len(str(row))):
            kind = _kind(row) + self._use(row)
            for what, operations in self._damage(row):
                name = f'{kind}: {what}'
                found.setdefault(name, Case(name, operations))
        return sorted(found.values())

    def _holders(self, row):
        """Return each row and column that refers to the row."""
        return [
            (holder, column)
            for holder in self.healthy
            for column, value in holder.columns.items()
            if f"['uuid', '{row.uuid}']" in str(value)
        ]

    def _use(self, row):
        """Return what its holder makes of a row, where that matters."""
        holders = [holder for holder, _ in self._holders(row)]
        if row.table == 'HA_Chassis':
            return self._use(holders[0])
        if row.table == 'HA_Chassis_Group':
            return f' of {holders[0].table}' if holders else ' unused'
        if row.table == 'NAT':
            ports = holders[0].all('ports')
            kinds = [_kind(r) for r in self.healthy if r.uuid in ports]
            return ' of gateways' * (sum('gateway' in k for k in kinds) > 1)
        return ''

    def _damage(self, row):
        if row.table != 'Meter_Band':  # OVN refuses a meter without one.
            yield 'remove', self._removal(row)
        for column, value in row.columns.items():
            if column in _NOT_NEUTRONS or (
                value in _EMPTY and value is not False
            ):
                continue
            kind = self.north.tables[row.table]['columns'][column]['type']
            for what, new in _other_values(row, column, kind):
                yield what, [_operation('update', row, row={column: new})]

    def _removal(self, row):
        this = ovsdb.reference(row.uuid)
        unlinks = [
            _operation('mutate', holder, mutations=[[column, 'delete', this]])
            for holder, column in self._holders(row)
        ]
        return [*unlinks, _operation('delete', row)]


def _operation(op, of, **more):
    where = [['_uuid', '==', ovsdb.reference(of.uuid)]]
    return {'op': op, 'table': of.table, 'where': where, **more}


def _kind(row):
    """Return the table, and all that makes Neutron write a row differently."""
    columns, words = row.columns, [row.table]
    labels = row.external_ids if 'external_ids' in columns else {}
    options = row.map('options') if 'options' in columns else {}
    signs = {
        'gateway': 'nat-addresses' in options
        or labels.get('neutron:is_ext_gw', '').lower() == 'true'
        or any(row.all(c) for c in {'gateway_chassis'} & columns.keys()),
        'subport': columns.get('parent_name') not in (None, *_EMPTY),
        'running': row.table == 'Logical_Switch_Port'
        and row.one('up')
        and not row.one('type'),
        'distributed': columns.get('external_mac') not in (None, *_EMPTY),
        'v6': ':' in str(columns.get('cidr', '')),
        'own': 'port_id' in labels,
        # Without host routes, it lists only metadata and the default route.
        'routed': options.get('classless_static_route', '').count('/') > 2,
        'drop': 'neutron_pg_drop'
        in str([columns.get('name'), columns.get('match')]),
        'logged': columns.get('log') is True,
        'of-floating-ip': row.table == 'QoS' and 'neutron:fip_id' in labels,
        'of-router': row.table == 'QoS' and 'neutron:router_id' in labels,
    }
    words += [columns['type']] if isinstance(columns.get('type'), str) else []
    return ' '.join(
        filter(None, words + [w for w, is_so in signs.items() if is_so])
    )


def _other_values(row, column, kind):
    kind = kind if isinstance(kind, dict) else {'key': kind}
    if 'value' in kind:
        pairs = row.map(column)
        for key, value in pairs.items():
            if value == '':
                continue
            shown = (
                key if re.fullmatch(r'[a-z_:-]+|dhcpv6.*|ipv6.*', key) else '*'
            )
            shown += '=false' * (str(value).lower() == 'false')
            rest = {k: v for k, v in pairs.items() if k != key}
            yield f'clear {column}:{shown}', ovsdb.map_of(rest)
            yield (
                f'change {column}:{shown}',
                ovsdb.map_of({**rest, key: _changed(value)}),
            )
        return
    values, key = row.all(column), kind['key']
    key = key if isinstance(key, dict) else {'type': key}
    if kind.get('min') == 0:
        yield f'clear {column}', ovsdb.set_of([])
    elif key['type'] == 'string' and 'enum' not in key and 'max' not in kind:
        yield f'clear {column}', ''
    if 'enum' in key:
        allowed = key['enum'][1] if isinstance(key['enum'], list) else []
        others = [each for each in allowed if each not in values]
        # Several actions of an ACL let the packet pass.
        for other in sorted(others, key=lambda each: each != 'drop')[:1]:
            yield f'change {column}', other
    elif key['type'] != 'uuid':
        yield (
            f'change {column}',
            ovsdb.set_of([_changed(values[0]), *values[1:]]),
        )


def _changed(value):
    if not isinstance(value, str):
        return not value if isinstance(value, bool) else value % 4000 + 7
    pattern, new = next(c for c in _CHANGES if re.search(c[0], value))
    return re.sub(pattern, new, value, count=1)


@contextlib.contextmanager
def damaged(database, case):
    database.north.write(case.operations)
    try:
        yield
    finally:
        database.heal()
