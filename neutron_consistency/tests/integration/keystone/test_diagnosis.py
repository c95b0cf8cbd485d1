"""An admin, and a project's members, ask why something does not answer."""

import re
import shlex

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.integration.keystone import tenants
from neutron_consistency.tests.integration.keystone import test_client
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import shared

SSH = {'protocol': 'tcp', 'port': '22', 'source': '198.51.100.4'}


class TestCase(tenants.TestCase):
    """The member has a server that takes SSH at its floating IP."""

    def setUp(self):
        super().setUp()
        self.public = self.external(self.other)
        self.network_id, self.subnet_id = self.network(self.demo, shared=True)
        self.router_id = self.router(self.demo, self.public, self.subnet_id)
        self.group_id = self.group(self.demo)
        self.rule_id = self.rule(self.group_id, protocol='tcp')
        self.port_id = self.guest(self.demo, self.group_id)
        self.ip_id = self.floating_ip(
            self.demo, self.public, port_id=self.port_id
        )

    def guest(self, project_id, *groups):
        bound = {'binding:host_id': plants.HOST, 'security_groups': groups}
        return self.port(self.network_id, project_id, **bound)

    def rule(self, group_id, **values):
        owner = self.cloud.db.column(
            'SELECT project_id FROM securitygroups WHERE id = %s', group_id
        )
        return self.post(
            'security-group-rules',
            'security_group_rule',
            project_id=owner[0],
            security_group_id=group_id,
            direction='ingress',
            **values,
        )

    def address(self, port_id):
        return self.cloud.show('port', port_id)['fixed_ips'][0]['ip_address']

    def steps(self, user='member', target=None, **packet):
        target = target or ('floating-ip', self.ip_id)
        rows = self.answer(user, 'diagnosis', *target, **{**SSH, **packet})
        return {row['step']: row for row in rows}

    def states(self, *args, **kwargs):
        found = self.steps(*args, **kwargs)
        return {name: row['state'] for name, row in found.items()}


class AccessTest(TestCase):
    def status(self, user, kind='port', id=None, **more):
        id = id or self.port_id
        return self.ask(user, 'diagnosis', kind, id, **more).status

    def test_an_admin_gets_what_the_command_prints(self):
        self.cli.run('scan')
        address = self.cloud.show('floatingip', self.ip_id)
        address = address['floating_ip_address']
        options = ('--protocol=tcp', '--port=22', f'--from={SSH["source"]}')
        printed = self.cli.run(
            'diagnose', 'floating-ip', address, *options, '-f', 'json'
        )
        found = self.steps('admin', ('floating-ip', address))
        self.assertEqual(printed.json, list(found.values()))
        self.assertIn(plants.HOST, found['port']['detail'])

    def test_a_tenant_gets_the_broken_step_without_hosts_and_agents(self):
        # Only the worst hidden step shows, so the unknown host does not.
        self.assertEqual('unknown', self.states('admin')['port'])
        for user in ('member', 'reader'):
            self.assertEqual(
                {**self.states('admin'), 'port': 'ok'}, self.states(user)
            )
        found = self.steps()
        self.assertIn(self.router_id, found['router']['detail'])
        self.assertEqual('broken', found['dhcp']['state'])
        self.assertIn(f'and quote {self.ip_id}', found['dhcp']['detail'])
        self.assertNotIn('agent', str(found))

    def test_what_is_hidden_answers_as_what_does_not_exist(self):
        def refusal(kind, word):
            response = self.ask('stranger', 'diagnosis', kind, word)
            return response.status, str(response.body).replace(word, 'IT')

        ip = self.cloud.show('floatingip', self.ip_id)
        for kind, hidden, missing in (
            ('port', self.port_id, plants.new_id()),
            ('floating-ip', self.ip_id, plants.new_id()),
            ('floating-ip', ip['floating_ip_address'], '203.0.113.1'),
        ):
            self.assertEqual(200, self.status('member', kind, hidden))
            self.assertEqual(404, self.status('stranger', kind, hidden))
            self.assertEqual(404, self.status('admin', kind, missing))
            self.assertEqual(refusal(kind, missing), refusal(kind, hidden))

    def test_its_policies_are_its_own(self):
        self.assertEqual(403, self.status('unprivileged'))
        with self.policy(get_own_consistency_diagnosis='!'):
            self.assertEqual(403, self.status('member'))
            self.assertEqual(200, self.status('admin'))
            self.answer('member', 'blockers', 'port', self.port_id)
        with self.policy(get_consistency_blockers='role:member'):
            self.assertEqual(404, self.status('stranger'))
        with self.policy(get_consistency_diagnosis='role:member'):
            self.assertEqual(200, self.status('stranger'))

    def test_mistakes(self):
        for user in ('admin', 'member'):
            for mistake in (
                {'kind': 'network'},
                {'id': "'\0\U0001f642"},
                {'kind': 'floating-ip', 'id': 'web'},
                {'protocol': 'tcp'},
                {'protocol': 'tcp', 'port': '65536'},
                {'source': '10.0.0.0/8'},
                {'limit': '1'},
            ):
                self.assertEqual(400, self.status(user, **mistake), mistake)
        self.cloud.expect(405, 'DELETE', 'consistency-diagnosis')
        self.cloud.expect(200, 'GET', 'extensions/consistency-diagnosis')


class FixTest(TestCase):
    def fix(self, name, **question):
        """Run the step's command as the member. Then it has no other."""
        step = self.steps(**question)[name]
        self.assertEqual('broken', step['state'])
        self.run_as('member', step['command'])
        self.assertIsNone(self.steps(**question)[name]['command'])
        self.assertNotEqual(step, self.steps(**question)[name])

    def test_what_is_disabled(self):
        for kind, id, step in (
            ('router', self.router_id, 'router'),
            ('port', self.port_id, 'port'),
            ('network', self.network_id, 'port'),
        ):
            self.cloud.update(kind, id, admin_state_up=False)
            self.fix(step)
            self.assertTrue(self.cloud.show(kind, id)['admin_state_up'])

    def test_a_rule_and_a_floating_ip(self):
        self.cloud.delete('security-group-rule', self.rule_id)
        self.fix('security-groups')
        self.assertEqual('ok', self.states()['security-groups'])
        self.cloud.delete('floatingip', self.ip_id)
        self.fix('floating-ip', target=('port', self.port_id))

    def test_a_subnet_without_its_router(self):
        self.cloud.delete('floatingip', self.ip_id)
        path = f'routers/{self.router_id}/remove_router_interface'
        self.cloud.expect(200, 'PUT', path, {'subnet_id': self.subnet_id})
        self.fix('interface', target=('port', self.port_id))

    def test_no_command_that_the_policy_refuses(self):
        self.cloud.delete('security-group-rule', self.rule_id)
        with self.policy(create_security_group_rule='rule:admin_only'):
            step = self.steps()['security-groups']
        self.assertIsNone(step['command'])
        self.assertIn('No rule lets in tcp port 22', step['detail'])
        # The old defaults let a reader write.
        self.cloud.update('port', self.port_id, admin_state_up=False)
        command = self.steps('reader')['port']['command']
        body = {'port': {'admin_state_up': True}}
        response = self.request('reader', 'PUT', f'ports/{self.port_id}', body)
        self.assertEqual(response.status == 200, bool(command))
        self.cloud.update('floatingip', self.ip_id, port_id=None)
        self.assertNotIn('openstack', str(self.steps('reader')))


class SharingTest(TestCase):
    def test_on_a_shared_network_the_router_is_hidden(self):
        target = ('port', self.guest(self.other))
        self.cloud.update('router', self.router_id, admin_state_up=False)
        self.cloud.update('network', self.network_id, admin_state_up=False)
        found = self.steps('stranger', target)
        router = found['router']
        self.assertEqual(
            ('broken', None, None),
            (router['state'], router['resource_id'], router['command']),
        )
        # They see the network, but may not change it.
        self.assertIn(
            f'{self.network_id} is disabled', found['port']['detail']
        )
        self.assertIsNone(found['port']['command'])
        self.assertEqual(403, self.ask('member', 'diagnosis', *target).status)

    def test_the_source_does_not_reveal_who_is_in_a_shared_group(self):
        common = self.group(self.other, shared_with=self.demo)
        self.cloud.delete('security-group-rule', self.rule_id)
        self.rule(self.group_id, remote_group_id=common)
        own = self.address(self.guest(self.demo, common))
        theirs = self.address(self.guest(self.other, common))

        def step(user, source):
            target = ('port', self.port_id)
            return self.steps(user, target, source=source)['security-groups']

        self.assertEqual('ok', step('admin', theirs)['state'])
        self.assertEqual('ok', step('member', own)['state'])
        self.assertEqual('unknown', step('member', theirs)['state'])
        self.assertEqual(step('member', '10.0.0.255'), step('member', theirs))

    def test_the_source_does_not_reveal_anothers_floating_ip(self):
        port_id = self.guest(self.other)
        id = self.floating_ip(self.other, self.public, port_id=port_id)
        secret = self.cloud.show('floatingip', id)['floating_ip_address']
        self.cloud.delete('security-group-rule', self.rule_id)
        source = self.address(port_id)
        self.assertIn(secret, str(self.steps('admin', source=source)))
        self.assertNotIn(secret, str(self.steps(source=source)))

        def states_with_a_rule_for(address):
            id = self.rule(self.group_id, remote_ip_prefix=f'{address}/32')
            states = [
                self.states(user, source=source)['security-groups']
                for user in ('admin', 'member')
            ]
            self.cloud.delete('security-group-rule', id)
            return states

        self.assertEqual(['ok', 'unknown'], states_with_a_rule_for(secret))
        self.assertEqual(
            ['broken', 'unknown'], states_with_a_rule_for('192.0.2.1')
        )

    def test_a_port_with_only_a_shared_group_gets_one_of_its_own(self):
        common = self.group(self.other, shared_with=self.demo)
        self.cloud.update('port', self.port_id, security_groups=[common])
        self.run_as('member', self.steps()['security-groups']['command'])
        self.assertEqual('ok', self.states()['security-groups'])


class HiddenTest(TestCase):
    """The stranger has a port on a shared network, and sees no more of it."""

    SOURCES = (
        None,
        '10.0.0.77',
        '10.7.0.5',
        '10.8.0.5',
        '10.9.0.5',
        '192.0.2.200',
        SSH['source'],
    )
    PACKETS = ({}, {'protocol': 'icmp'}, {'protocol': 'tcp', 'port': '22'})

    def answers(self):
        return [
            self.answer(
                'stranger',
                'diagnosis',
                'port',
                self.theirs,
                **packet,
                **({'source': source} if source else {}),
            )
            for source in self.SOURCES
            for packet in self.PACKETS
        ]

    def changes(self):
        """Change what the stranger cannot see, and yield after each change."""
        path = f'routers/{self.router_id}'
        subnet_id = self.network(self.demo, '10.7.0.0/24')[1]
        yield self.cloud.expect(
            200,
            'PUT',
            f'{path}/add_router_interface',
            {'subnet_id': subnet_id},
        )
        routes = [
            {'destination': '10.8.0.0/24', 'nexthop': '10.7.0.9'},
            {'destination': '10.9.0.0/24', 'nexthop': '10.0.0.77'},
        ]
        yield self.cloud.update('router', self.router_id, routes=routes)
        yield self.port(
            self.network_id,
            self.demo,
            fixed_ips=[{'ip_address': '10.0.0.77'}],
            security_groups=[self.common],
        )
        self.cloud.delete('floatingip', self.ip_id)
        yield self.cloud.update(
            'router', self.router_id, external_gateway_info={}
        )
        yield self.cloud.update('router', self.router_id, admin_state_up=False)
        yield self.cloud.db.sql("UPDATE ml2_port_bindings SET host = ''")
        self.cloud.update('router', self.router_id, routes=[])
        yield self.cloud.expect(
            200,
            'PUT',
            f'{path}/remove_router_interface',
            {'subnet_id': self.subnet_id},
        )

    def told(self, answer):
        """Return what each step says by itself, and the marked steps."""
        hidden = re.compile(
            r' ?(Something that you cannot|Part of this step).*?quote \S+ ?'
        )
        marked = [
            (s['step'], s['state'])
            for s in answer
            if hidden.search(s['detail'])
        ]
        self.assertLessEqual(len(marked), 1, answer)
        rest = {
            s['step']: (hidden.sub('', s['detail']), s['command'])
            for s in answer
        }
        return {name: each for name, each in rest.items() if each[0]}, marked

    def test_the_answers_differ_by_no_more_than_one_ask_your_operator(self):
        self.common = self.group(self.demo, shared_with=self.other)
        own = self.group(self.other)
        self.rule(own, remote_group_id=self.common)
        self.theirs = self.guest(self.other, own)
        first = [self.told(answer)[0] for answer in self.answers()]
        marks = set()
        for _ in self.changes():
            told, marked = zip(*map(self.told, self.answers()))
            self.assertEqual(first, list(told))
            # No source outside the subnet learns more than another.
            remote = marked[2 * len(self.PACKETS) :]
            self.assertEqual(1, len({tuple(each) for each in remote}), remote)
            marks.update(*marked)
        self.assertIn(('router', 'broken'), marks)


class _WithOvn(keystone.Neutron, ovn.OvnCloud):
    pass


class OvnTest(tenants.TestCase):
    def server(self):
        database, plugins = shared.neutron_database(), ovn.GUARDED
        return self.useFixture(
            _WithOvn(base.identity(), database, False, plugins=plugins)
        )

    def start_afresh(self):
        self.cloud.stop_maintenance()

    def test_its_step_is_from_the_last_scan(self):
        def step(user='member'):
            return self.answer(user, 'diagnosis', 'port', port_id)[-1]

        def scan():
            # A check leaves alone what has just changed.
            self.cloud.db.sql(
                "UPDATE standardattributes SET created_at = '2020-01-01', "
                "updated_at = '2020-01-01'"
            )
            self.cli.run('scan')

        port_id = self.port(self.network(self.demo)[0], self.demo)
        self.assertEqual('unknown', step()['state'])
        scan()
        self.assertEqual('ok', step()['state'])
        self.assertRegex(step()['detail'], r'last scan, at \d{4}-')
        self.cloud.ovn.delete_port(port_id)
        self.assertEqual('ok', step()['state'])  # OVN is not asked
        scan()
        self.assertEqual(
            ('broken', None), (step()['state'], step()['command'])
        )
        self.assertNotIn('ovn-missing', step()['detail'])
        self.assertIn('neutron-consistency repair', step('admin')['command'])
        self.cloud.update('port', port_id, name='renamed')
        self.assertIn('has changed since', step()['detail'])

    def test_a_member_may_let_dhcp_out(self):
        network_id = self.network(self.demo)[0]
        port_id = self.port(network_id, self.demo, security_groups=[])
        found = self.answer('member', 'diagnosis', 'port', port_id)
        (step,) = (row for row in found if row['step'] == 'dhcp')
        self.assertIn('255.255.255.255', step['command'] or '', step)


class ClientTest(base.TestCase):
    def test_a_member_diagnoses_a_port_by_its_name(self):
        own = {'project_id': base.identity().projects['demo']}
        network_id = self.cloud.create('network', **own)['id']
        port = self.cloud.create(
            'port',
            network_id=network_id,
            name='silent',
            admin_state_up=False,
            **own,
        )
        line = 'network consistency diagnose port silent --protocol icmp'
        result = test_client.client().run(
            'openstack', *shlex.split(line), '-f', 'json', user='member'
        )
        self.assertIn('Not looked at', result.err)
        self.assertRegex(
            result.err, r'(?s)first broken step is port.*--enable \S+\s*$'
        )
        self.assertIn(
            f'openstack port set --enable {port["id"]}',
            [row['Command'] for row in result.json],
        )
