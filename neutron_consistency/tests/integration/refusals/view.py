"""What the API and OVN show, in a form that two runs of one request share."""

import collections
import json
import re

from neutron_consistency.tests.servers import northbound as ovn_rows

# They hold revision numbers, times, counts and locks.
UNSEEN_TABLES = {
    'standardattributes',
    'quotausages',
    'ovn_revision_numbers',
    'network_subnet_lock',
}
# How differences() begins the line of a port that differs in nothing else.
PORT_STATUS = 'port status'

_KINDS = ('network', 'subnet', 'port', 'router', 'floatingip', 'trunk')
_UNSEEN_FIELDS = {
    'created_at',
    'updated_at',
    'revision_number',
    'standard_attr_id',
    'provider:segmentation_id',
    'ha_vr_id',
    # In the northbound database
    'neutron:revision_number',
    'up',
}
# What Neutron draws at random: ids, MAC addresses, addresses from a pool.
DRAWN = re.compile(
    r'[0-9a-f]{8}-[-0-9a-f]{27}|fa:16:3e[:0-9a-f]{9}'
    r'|\b(?P<address>\d+\.\d+\.\d+\.1\d\d|169\.254\.[.\d]+'
    r'|2001:db8:[:0-9a-f]*[0-9a-f])(?![:\w])'
)


class Viewer:
    """:param ids: {name: id}. Any value drawn from now on reads "new"."""

    def __init__(self, cloud, ids):
        self._cloud, self._by_rows = cloud, {}
        shown = {**self._read(), 'ovn': northbound(cloud)}
        for subnet in shown['subnet']:
            del subnet['allocation_pools']  # a pool's end can be drawn too
        self._known = {
            **{m[0]: m[0] for m in DRAWN.finditer(json.dumps(shown))},
            **{id: name for name, id in ids.items()},
        }

    def view(self, changes):
        """A Counter of (kind, resource as text).

        The API is slow, so it is asked once for each content of the tables.

        :param changes: gives the rows of the tables that have changed.
        """
        while (rows := self._key(changes())) not in self._by_rows:
            shown = counted(self._read(), self._known)
            if rows == self._key(changes()):  # OVN's events write late
                self._by_rows[rows] = shown
        in_ovn = counted({'ovn': northbound(self._cloud)}, self._known)
        return self._by_rows[rows] + in_ovn

    def _key(self, tables):
        rows = counted(tables, self._known)
        return frozenset(tables), frozenset(rows.items())

    def _read(self):
        cloud = self._cloud
        shown = {
            kind: cloud.expect(200, 'GET', f'{kind}s')[f'{kind}s']
            for kind in _KINDS
        }
        # The API shows these only by the later requests that they block.
        shown['routerports'] = cloud.db.sql('SELECT * FROM routerports')
        shown['snat'] = cloud.db.column(
            'SELECT id FROM routers WHERE enable_snat'
        )
        shown['ipam'] = cloud.leaked() + cloud.unreserved()
        shown['ipam'] += cloud.db.column(
            'SELECT neutron_subnet_id FROM ipamsubnets '
            'WHERE neutron_subnet_id NOT IN (SELECT id FROM subnets)'
        )
        return shown


def northbound(cloud):
    """Its rows, each with an id for people to read."""
    tables = cloud.ovn.northbound() if hasattr(cloud, 'ovn') else {}
    tables.pop('NB_Global', None)  # counters
    for port in tables.get('Logical_Switch_Port', ()):
        if port['type'] == 'router':
            for option in ovn_rows.NOISE_OF_PEERS:
                port['options'].pop(option, None)
    return [
        {'id': f'{table} {row.get("name") or ""}', **row}
        for table, rows in tables.items()
        for row in rows
    ]


def counted(shown, known):
    """:param known: {drawn value: its name}. Any other reads "new"."""
    text = DRAWN.sub(
        lambda drawn: known.get(drawn[0], 'new'),
        json.dumps(shown, default=str),
    )
    return collections.Counter(
        (kind, json.dumps(_in_order(resource)))
        for kind, resources in json.loads(text).items()
        for resource in resources
    )


def _in_order(value):
    if isinstance(value, dict):
        names = sorted(set(value) - _UNSEEN_FIELDS)
        return {name: _in_order(value[name]) for name in names}
    if isinstance(value, list):
        return sorted(map(_in_order, value), key=json.dumps)
    return value


def differences(expected, found):
    """Lines for people, each of which starts with the resource's kind."""
    missing, extra = (
        [(kind, json.loads(text)) for kind, text in counter.elements()]
        for counter in (expected - found, found - expected)
    )
    lines = []
    for kind, old in missing:
        same = [e for e in extra if e[0] == kind and _id(e[1]) == _id(old)]
        if same and isinstance(old, dict):
            extra.remove(same[0])
            new = same[0][1]
            changed = {k: v for k, v in new.items() if old.get(k) != v}
            only_status = (kind, *changed) == ('port', 'status')
            what = PORT_STATUS if only_status else kind
            lines.append(f'{what} {_id(old)} has {changed}')
        else:
            lines.append(f'{kind} {_label(old)} is missing')
    return lines + [f'{kind} {_label(new)} is extra' for kind, new in extra]


def _id(resource):
    return (
        resource.get('id', resource)
        if isinstance(resource, dict)
        else resource
    )


def _label(resource):
    owner = isinstance(resource, dict) and resource.get('device_owner')
    return f'{_id(resource)} ({owner})' if owner else _id(resource)
