"""What the cases share: paste an answer's commands, and see what changed."""

import functools
import itertools
import re

import testtools

from neutron_consistency.common import commands
from neutron_consistency.common import shell
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.explain import sites
from neutron_consistency.tests.servers import schema


def name_of(operation):
    """Return the words of an operation that come before its arguments."""
    if operation.program != 'openstack':
        return operation.program
    words = itertools.takewhile(
        re.compile('[^{[]+').fullmatch, operation.words
    )
    return ' '.join(words)


PRINTABLE = {
    name_of(each)
    for each in (*vars(commands).values(), *commands.DELETES.values())
    if isinstance(each, shell.Operation)
}
COVERED = set()
OTHER = 'b' * 32

_COLLECTIONS = [
    'networks',
    'subnets',
    'segments',
    'ports',
    'routers',
    'floatingips',
    'trunks',
    'agents',
    'security-groups',
    'security-group-rules',
    'subnetpools',
    'address-scopes',
    'address-groups',
    'qos/policies',
    'metering/metering-labels',
    'local-ips',
    'ndp_proxies',
]
# These follow from other changes, or from other resources.
_DERIVED = {
    'revision_number',
    'updated_at',
    'subnets',
    'security_group_rules',
    'trunk_details',
    'port_details',
    'availability_zones',
    'l2_adjacency',
    'resource_request',
    'heartbeat_timestamp',
    'status',
}


def runs(*printed):
    """Declare the commands that a case runs. It fails if it runs others."""
    COVERED.update(printed)

    def decorate(test):
        @functools.wraps(test)
        def case(self):
            test(self)
            ran = {
                max(filter(line.startswith, PRINTABLE), key=len)
                for line in self.site.take_history()
            }
            self.assertEqual(set(printed), ran)

        return case

    return decorate


def since(release):
    return testtools.skipIf((release,) > schema.RELEASE, 'A newer feature')


class TestCase(testtools.TestCase):
    the_site = staticmethod(sites.guarded)

    def setUp(self):
        super().setUp()
        self.site = self.the_site()
        self.cloud, self.services = self.site.cloud, self.site.services
        self.empty()
        self.services.reset()
        self.site.take_history()

    def empty(self):
        base.empty(self.cloud.db)

    # Building a cloud

    def post(self, path, kind, **attributes):
        body = {kind: {'project_id': plants.PROJECT, **attributes}}
        return self.cloud.expect(201, 'POST', path, body)[kind]['id']

    def port(self, network_id, *subnet_ids, host=None, **attributes):
        if subnet_ids:
            attributes['fixed_ips'] = [{'subnet_id': id} for id in subnet_ids]
        if host:
            attributes['binding:host_id'] = host
        attributes.setdefault('security_groups', [])
        return self.post('ports', 'port', network_id=network_id, **attributes)

    def nic(self, *ids, host=plants.HOST, **attributes):
        server = {'device_owner': 'compute:nova', 'device_id': plants.new_id()}
        return self.port(*ids, host=host, **server, **attributes)

    def address(self, port_id):
        return self.cloud.show('port', port_id)['fixed_ips'][0]['ip_address']

    def external(self, cidr='192.0.2.0/24', **attributes):
        attributes['router:external'] = True
        id = self.cloud.create('network', **attributes)['id']
        return id, self.cloud.subnet(id, cidr, enable_dhcp=False)

    def router(self, external_id, *subnet_ids, **attributes):
        """Return the ids of a router and of its interfaces."""
        if external_id:
            gateway = attributes.setdefault('external_gateway_info', {})
            gateway['network_id'] = external_id
        id = self.cloud.create('router', **attributes)['id']
        path = f'routers/{id}/add_router_interface'
        return id, *(
            self.cloud.expect(200, 'PUT', path, {'subnet_id': s})['port_id']
            for s in subnet_ids
        )

    def trunk(self, parent_id, *subport_ids):
        subports = [
            {'port_id': id, 'segmentation_type': 'vlan', 'segmentation_id': n}
            for n, id in enumerate(subport_ids, 1)
        ]
        return self.post(
            'trunks', 'trunk', port_id=parent_id, sub_ports=subports
        )

    def ports_of(self, device_id, owner):
        path = f'ports?device_id={device_id}&device_owner={owner}'
        return [p['id'] for p in self.cloud.expect(200, 'GET', path)['ports']]

    # Asking, pasting and judging

    def lines(self, kind, id):
        """The commands in the text of an answer, with their marks."""
        self.said = self.site.cli.run('explain', kind, id).out
        self.addDetail('answer', testtools.content.text_content(self.said))
        steps = re.search(r'in this order:\n(.*?)(\n\n|\Z)', self.said, re.S)
        lines = steps[1].strip().splitlines() if steps else []
        last = re.findall('^(?:Then d|D)elete it with:\n(.*)', self.said, re.M)
        return [line.strip() for line in lines + last]

    def resources(self):
        found = {}
        for path in _COLLECTIONS:
            response = self.cloud.api('GET', path)
            if response.status != 404:  # this Neutron lacks the extension
                (listed,) = response.body.values()
                found.update((each['id'], each) for each in listed)
        return found

    def assert_refused(self, kind, id):
        self.assertNotEqual(204, self.cloud.delete(kind, id))

    def unblock(self, kind, id, marks, gone=(), changed=None, is_blocked=True):
        """Paste the answer. The resource must go, and only `gone` with it.

        :param marks: one character a command: ! for IN USE, or a full stop.
        :param changed: by id, the attributes that other resources lose.
        """
        before = self.resources()
        lines = self.lines(kind, id)
        self.assertEqual(
            marks, ''.join('.!'[line.endswith('# IN USE')] for line in lines)
        )
        is_whole = kind in ('project', 'host')
        if is_blocked and not is_whole:
            self.assert_refused(kind, id)
        for line in lines:
            self.site.run(line)
        gone = {*gone} if is_whole else {*gone, id}
        return self.assert_changes(before, gone, changed or {})

    def assert_changes(self, before, gone, changed):
        """Return the ids of new resources."""
        after = self.resources()
        parts = {
            id
            for id, each in before.items()
            if each.get('security_group_id') in gone
            or each.get('network_id') in gone
            and ('mac_address' not in each or 'ovnmeta' in each['device_id'])
        }
        self.assertEqual(gone | parts, before.keys() - after.keys())
        differences = {
            id: {
                k
                for k in {*each, *before[id]}
                if each.get(k) != before[id].get(k)
            }
            - _DERIVED
            for id, each in after.items()
            if id in before
        }
        self.assertEqual(
            changed,
            {
                # Of a binding's attributes, only the host is of interest.
                id: {k for k in keys if not k.startswith('binding:vif')}
                for id, keys in differences.items()
                if keys
            },
        )
        return after.keys() - before.keys()

    def assert_fails_harmlessly(self, kind, id):
        """Every command is pasted, though the first one fails."""
        before = self.resources()
        for line in self.lines(kind, id):
            if not line.startswith('#'):
                self.assertRaises(AssertionError, self.site.run, line)
        self.assert_changes(before, set(), {})
