"""A Neutron with every extension that can block, and tenants who ask it."""

import contextlib
import functools
import ipaddress
import json
import re
import urllib.parse
import uuid

import testtools

from neutron_consistency.tests.functional import base as functional
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.integration.explain import terminal
from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

UUID = re.compile(r'[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}')
# Each table's path.
PATHS = {
    'networks': 'networks',
    'subnets': 'subnets',
    'ports': 'ports',
    'routers': 'routers',
    'floatingips': 'floatingips',
    'securitygroups': 'security-groups',
    'securitygrouprules': 'security-group-rules',
    'networkrbacs': 'rbac-policies',
    'securitygrouprbacs': 'rbac-policies',
    'trunks': 'trunks',
}
if schema.RELEASE >= (20,):
    PATHS.update(local_ips='local-ips', address_groups='address-groups')


def _cloud(database, **policy):
    return keystone.Neutron(
        base.identity(),
        database,
        in_catalog=False,
        plugins=f'{sites.PLUGINS},consistency',
        config={**sites.CONFIG, 'oslo_policy': policy},
    )


usual = shared.once(lambda: _cloud(shared.neutron_database()))
# With the policy defaults that this release does not use by itself. Only
# tenants ask it: under Neutron 18's new ones, our admin can build no cloud.
with_other_defaults = shared.once(
    lambda: _cloud(usual().db, enforce_new_defaults=schema.RELEASE < (24,))
)


class _Terminal(terminal.Terminal):
    def __init__(self, cloud, front, user):
        super().__init__(cloud)
        self._front, self._user = front, user

    def endpoints(self):
        return {
            **base.identity().login(self._user),
            'OS_NETWORK_ENDPOINT_OVERRIDE': self._front.endpoint,
            **self.services.environment,
        }


@functools.lru_cache(maxsize=None)
def _terminal(*arguments):
    return shared.once(lambda: _Terminal(*arguments))()


def addresses_in(text):
    found = set()
    for word in re.findall(r'[0-9a-f:.]+', text):
        for part in (word.strip('.:'), word, *word.split(':')):
            with contextlib.suppress(ValueError):
                found.add(ipaddress.ip_address(part))
    return found


class TestCase(testtools.TestCase):
    """The member and the reader are of `demo`, the stranger of `other`."""

    server = staticmethod(usual)

    def setUp(self):
        super().setUp()
        # The first builds the cloud, and the second answers users.
        self.cloud = self.front = self.server()
        self.cli = cli.InProcess(self.cloud)
        self.start_afresh()
        projects = base.identity().projects
        self.demo, self.other = projects['demo'], projects['other']

    def start_afresh(self):
        functional.empty(self.cloud.db)
        plants.agent(self.cloud, 'net1', 'L3 agent')

    def request(self, user, method, path, body=None):
        headers = base.identity().headers(user)
        return self.front.api(method, path, body, headers)

    def ask(self, user, route, kind, id, **more):
        query = {'resource_type': kind, 'resource_id': id, **more}
        path = f'consistency-{route}?{urllib.parse.urlencode(query)}'
        return self.request(user, 'GET', path)

    def answer(self, user, route, kind, id, **more):
        """Every answer to a tenant is also searched for what is hidden."""
        response = self.ask(user, route, kind, id, **more)
        self.assertEqual(200, response.status, response.body)
        rows = response.body[f'consistency_{route}']
        said = json.dumps([user, kind, id, rows], indent=1)
        self.addDetail('last answer', testtools.content.text_content(said))
        if user != 'admin':
            self.assert_hides_all_that_neutron_hides(
                user, rows, {'id': id, **more}
            )
        return rows

    def run_as(self, user, line):
        _terminal(self.cloud, self.front, user).run(line)

    def network(self, project_id, cidr='10.0.0.0/24', subnet=(), **attributes):
        own = {'project_id': project_id}
        id = self.cloud.create('network', **own, **attributes)['id']
        return id, self.cloud.subnet(id, cidr, **own, **dict(subnet))

    def external(self, project_id):
        external = {'router:external': True}
        return self.network(project_id, '192.0.2.0/24', **external)[0]

    def port(self, network_id, project_id, **attributes):
        return self.cloud.create(
            'port',
            network_id=network_id,
            project_id=project_id,
            name=f'called-{uuid.uuid4().hex[:8]}',
            **attributes,
        )['id']

    def router(self, project_id, external_id=None, subnet_id=None):
        gateway = external_id and {'network_id': external_id}
        id = self.cloud.create(
            'router', project_id=project_id, external_gateway_info=gateway
        )['id']
        if subnet_id:
            path = f'routers/{id}/add_router_interface'
            self.cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})
        return id

    def floating_ip(self, project_id, external_id, **attributes):
        return self.cloud.create(
            'floatingip',
            project_id=project_id,
            floating_network_id=external_id,
            **attributes,
        )['id']

    def post(self, path, kind, **attributes):
        body = {kind: attributes}
        return self.cloud.expect(201, 'POST', path, body)[kind]['id']

    def group(self, project_id, shared_with=None):
        own = {'project_id': project_id}
        id = self.post('security-groups', 'security_group', **own)
        if shared_with:
            self.post(
                'rbac-policies',
                'rbac_policy',
                object_type='security_group',
                object_id=id,
                action='access_as_shared',
                target_tenant=shared_with,
                **own,
            )
        return id

    @contextlib.contextmanager
    def policy(self, **rules):
        """Neutron reads the file again when it changes."""
        path = self.front.dir / 'policy.yaml'
        before = path.read_text()
        lines = (f'"{rule}": "{check}"\n' for rule, check in rules.items())
        path.write_text(before + ''.join(lines))
        try:
            yield
        finally:
            path.write_text(before)

    def assert_hides_all_that_neutron_hides(self, user, rows, asked):
        """Neutron is the judge: it is asked with the same token."""
        said, paths = json.dumps(rows), self._paths()
        ids, shown = set(UUID.findall(said)), [asked]
        for id in ids.intersection(paths):
            response = self.request(user, 'GET', paths[id])
            self.assertEqual(200, response.status, f'It names {paths[id]}')
            shown.extend(response.body.values())
        # A server is Nova's, but its port shows its id.
        servers = {
            each['device_id']
            for each in shown
            if each.get('device_owner', '').startswith('compute:')
        }
        self.assertEqual(set(), ids - set(paths) - servers)
        known = json.dumps(shown)
        anywhere = addresses_in('0.0.0.0 :: 255.255.255.255')
        self.assertEqual(
            set(), addresses_in(said) - addresses_in(known) - anywhere
        )
        own = base.identity().projects[keystone.USERS[user][0]]
        # Projects' ids, and those of findings.
        words = re.findall(r'\b[0-9a-f]{16,32}\b', said)
        self.assertEqual(set(), set(words) - {own})
        for secret in self._secrets():
            self.assertFalse(secret in said and secret not in known, secret)

    def _paths(self):
        db = self.cloud.db
        query = ' UNION '.join(
            f"SELECT id, '{path}' FROM {table}"
            for table, path in PATHS.items()
        )
        paths = {id: f'{path}/{id}' for id, path in db.sql(query)}
        for id, ip in db.sql('SELECT id, floatingip_id FROM portforwardings'):
            paths[id] = f'floatingips/{ip}/port_forwardings/{id}'
        return paths

    def _secrets(self):
        columns = [
            *(('host', t) for t in ('agents', 'ml2_port_bindings')),
            *(('name', t) for t in ('networks', 'ports', 'routers', 'trunks')),
            ('mac_address', 'ports'),
            ('physical_network', 'networksegments'),
        ]
        query = ' UNION '.join(f'SELECT {c} FROM {t}' for c, t in columns)
        return filter(None, self.cloud.db.column(query))
