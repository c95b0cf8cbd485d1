"""A small cloud that is built once, and brought back before each case."""

import contextlib
import copy
import datetime
import functools
import json
import string
import uuid

from neutron_consistency.tests.integration.refusals import matrix
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.neutron import ip

MODES = {
    'legacy': {},
    'ha': {'ha': True},
    'dvr': {'distributed': True},
    'ovn': {},
}
NEIGHBOUR = 'b' * 32
_KEPT_TABLES = ('alembic', 'consistency_', 'ovn_hash_ring')


def _rows(db, tables):
    found = {}
    with contextlib.closing(db.connect()) as connection:
        for table in tables:
            cursor = connection.cursor()
            cursor.execute(f'SELECT * FROM {table}')
            names = [column[0] for column in cursor.description]
            found[table] = [dict(zip(names, row)) for row in cursor]
    return found


class Saved:
    """The present content of a cloud's databases."""

    def __init__(self, cloud):
        self._cloud, db = cloud, cloud.db
        self._tables = [
            table
            for table in db.tables()
            if not table.startswith(_KEPT_TABLES)
        ]
        self._checksums = self._checksums_of(cloud)
        self.rows = _rows(db, filter(self._checksums.get, self._tables))
        with contextlib.closing(db.connect()) as connection:
            self._values = {
                table: ','.join(connection.escape([*r.values()]) for r in rows)
                for table, rows in self.rows.items()
            }
        self._backup = hasattr(cloud, 'ovn') and cloud.ovn.backup()

    def _checksums_of(self, cloud):
        """That of an empty table is 0."""
        return {
            name.rpartition('.')[2]: checksum
            for name, checksum in cloud.db.checksums(self._tables).items()
        }

    def changed_tables(self, cloud=None):
        present = self._checksums_of(cloud or self._cloud)
        return [t for t in self._tables if present[t] != self._checksums[t]]

    def restore(self, cloud=None):
        """Bring it back, or copy it to another cloud of the same kind."""
        cloud, statements = cloud or self._cloud, []
        for table in self.changed_tables(cloud):
            statements.append(f'DELETE FROM {table}')
            if values := self._values.get(table):
                statements.append(f'INSERT INTO {table} VALUES {values}')
        if statements:
            cloud.db.without_foreign_keys(*statements)
            if self._backup:
                cloud.ovn.restore(self._backup)


@functools.lru_cache(maxsize=None)
def _empty(cloud):
    return Saved(cloud)


@functools.lru_cache(maxsize=None)
def _built(cloud, mode):
    _empty(cloud).restore()
    return World(cloud, mode)


def fresh(cloud, mode):
    world = _built(cloud, mode)
    world.reset()
    return world


class World:
    """Calls name its resources as $name; a network's subnet is $name_subnet.

    $NAME is the same id in upper case, which MySQL takes for it.

    public   external; has two gateways and the floating IPs `used`, `spare`
    other    external; has only the floating IPs `ours` and `theirs`
    full     external; has no free address
    clash    external; has the addresses of `inner`, and `edge`'s gateway
    private  on the router `busy`; its port `server` has the floating IP `used`
    inner    on the router `plain`, as `interface`; has the port `client`
    side     on no router; has the port `free`
    twin     has the addresses of `side`
    loose    has only a DHCP or metadata port
    remote   on the router `far`, which has a route and no gateway

    The router `edge` is down and has only a gateway, and `bare` has nothing.
    """

    def __init__(self, cloud, mode):
        self.cloud, self.mode, self.ids = cloud, mode, {}
        if mode in ('ha', 'dvr'):
            self._add_agents()
        self._add_networks()
        self._add_routers()
        self._add_floating_ips()
        if mode == 'ovn':
            cloud.stop_maintenance()
        self._save()

    def _save(self):
        self.settle()
        self._saved = Saved(self.cloud)
        self._viewer = view.Viewer(self.cloud, self.ids)
        self.at_first = self.view()

    def after(self, calls):
        """A world with more in it. :param calls: {its result's name: call}"""
        self.reset()
        more = copy.copy(self)
        more.ids = dict(self.ids)
        for name, call in calls.items():
            response = more.send(call)
            assert response.status in (200, 201), response
            if response.status == 201:
                (created,) = response.body.values()
                more.ids[name] = created['id']
        more._save()
        return more

    def reset(self):
        self._saved.restore()

    def settle(self):
        """For a healthy cloud: OVN reports an interface's status late."""
        if self.mode == 'ovn':
            process.wait_until(self._interfaces_are_up, "OVN's port status")

    def view(self):
        return self._viewer.view(self._changes)

    def _changes(self):
        changed = set(self._saved.changed_tables()) - view.UNSEEN_TABLES
        return _rows(self.cloud.db, changed)

    def send(self, call, **options):
        return self.cloud.api(*self.with_ids(call, self.ids), **options)

    def with_ids(self, call, ids):
        method, path, body = call
        if (method, path) == ('POST', 'routers'):
            body = {'router': {**MODES[self.mode], **body['router']}}
        upper = {name.upper(): id.upper() for name, id in ids.items()}
        template = string.Template(json.dumps([method, path, body]))
        return json.loads(template.substitute(ids, **upper))

    def _interfaces_are_up(self):
        """Neutron commits the status, and then writes the port to OVN."""
        return not self.cloud.db.sql(
            'SELECT p.id FROM ports p '
            'JOIN standardattributes a ON a.id = p.standard_attr_id '
            'LEFT JOIN ovn_revision_numbers r ON r.resource_uuid = p.id '
            "AND r.resource_type = 'ports' "
            "WHERE p.device_owner = 'network:router_interface' "
            "AND (p.status = 'DOWN' OR r.revision_number < a.revision_number)"
        )

    def _add(self, kind, name, /, **attributes):
        self.ids[name] = self.cloud.create(kind, **attributes)['id']
        return self.ids[name]

    def _add_agents(self):
        alive = datetime.datetime.now() + datetime.timedelta(days=2)
        for host in ('one', 'two'):
            self.cloud.db.insert(
                'agents',
                id=str(uuid.uuid4()),
                agent_type='L3 agent',
                binary='neutron-l3-agent',
                topic='l3_agent',
                host=host,
                created_at=alive,
                started_at=alive,
                heartbeat_timestamp=alive,
                configurations='{"agent_mode": "dvr_snat"}',
            )

    def _add_network(self, name, prefix, external=False, last=199):
        """Fixed addresses lie outside the pool, so no new one equals them."""
        network = self._add('network', name, **{'router:external': external})
        self.ids[f'{name}_subnet'] = self.cloud.subnet(
            network,
            f'{prefix}.0/24',
            enable_dhcp=not external,
            allocation_pools=[
                {'start': f'{prefix}.100', 'end': f'{prefix}.{last}'}
            ],
        )

    def _add_port(self, name, network, address, **attributes):
        network_id = self.ids[network]
        self._add(
            'port', name, network_id=network_id, **ip(address), **attributes
        )

    def _add_networks(self):
        self._add_network('public', '198.51.100', external=True)
        self._add_network('other', '203.0.113', external=True)
        self._add_network('full', '192.0.2', external=True, last=100)
        self._add_network('clash', '10.0.1', external=True)
        for number, name in enumerate(('private', 'inner', 'side', 'loose')):
            self._add_network(name, f'10.0.{number}')
        self._add_network('twin', '10.0.2')
        self._add_network('remote', '10.0.4')
        self._add_port('filler', 'full', '192.0.2.100')
        self._add_port('server', 'private', '10.0.0.10')
        self._add_port('client', 'inner', '10.0.1.10')
        self._add_port('free', 'side', '10.0.2.10')
        if self.mode != 'ovn':
            self._add_port(
                'dhcp',
                'loose',
                '10.0.3.2',
                device_owner='network:dhcp',
                device_id='reserved_dhcp_port',
            )

    def _add_routers(self):
        for name, network, address in (
            ('busy', 'private', '198.51.100.10'),
            ('plain', 'inner', '198.51.100.11'),
        ):
            router = self._add_router(name, 'public', address)
            self.ids['interface'] = self.cloud.expect(
                200,
                'PUT',
                f'routers/{router}/add_router_interface',
                {'subnet_id': self.ids[f'{network}_subnet']},
            )['port_id']
        self._add_router('edge', 'clash', '10.0.1.13', admin_state_up=False)
        self._add('router', 'bare', **MODES[self.mode])
        self._add('router', 'far', **MODES[self.mode])
        for call in (
            matrix.attach('far', subnet_id='$remote_subnet'),
            matrix.put('router', 'far', routes=matrix.routes('10.0.4.9')),
        ):
            response = self.send(call)
            assert response.status == 200, response

    def _add_router(self, name, network, address, **attributes):
        attributes['external_gateway_info'] = {
            'network_id': self.ids[network],
            'enable_snat': False,
            'external_fixed_ips': [{'ip_address': address}],
        }
        return self._add('router', name, **attributes, **MODES[self.mode])

    def _add_floating_ips(self):
        for name, network, address, attributes in (
            (
                'used',
                'public',
                '198.51.100.20',
                {'port_id': self.ids['server']},
            ),
            ('spare', 'public', '198.51.100.21', {}),
            ('ours', 'other', '203.0.113.20', {}),
            ('theirs', 'other', '203.0.113.21', {'project_id': NEIGHBOUR}),
        ):
            self._add(
                'floatingip',
                name,
                floating_network_id=self.ids[network],
                floating_ip_address=address,
                **attributes,
            )
