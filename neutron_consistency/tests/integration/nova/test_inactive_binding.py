"""Only Nova can tell a stale inactive binding from a migration's."""

from neutron_consistency.tests.integration.nova import base

CHECK = 'binding-stale-inactive'


class InactiveBindingTest(base.TestCase):
    def hosts(self):
        return [binding[-2:] for binding in self.bindings()]

    def test_binding_needs_approval_in_flight_and_is_safe_once_settled(self):
        server = self.boot('hold-migrating skip-delete')
        server.begin_live_migration()
        server.wait_until_held()
        self.assert_untouched(CHECK)

        server.release()
        server.wait_until_migrated()
        [port] = server.ports()
        self.assert_repaired(CHECK, port)

        self.assertEqual([(server.host, 'ACTIVE')], self.hosts())

    def test_binding_on_the_servers_own_host_needs_approval(self):
        server = self.boot()
        [port] = server.ports()
        path, host = f'ports/{port["id"]}/bindings', server.other_host
        as_nova = self.cloud.keystone.headers('nova')
        self.neutron.api('POST', path, {'binding': {'host': host}}, as_nova)
        self.neutron.api('PUT', f'{path}/{host}/activate', headers=as_nova)
        self.assertIn((server.host, 'INACTIVE'), self.hosts())

        before = self.bindings()
        stale, wrong = self.cli.repair_now(self.scope, codes=[3])
        self.assertEqual(before, self.bindings())
        self.assertEqual(
            [(CHECK, 'needs-approval'), ('binding-wrong-host', 'no-repair')],
            [(row['check'], row['outcome']) for row in (stale, wrong)],
        )

        self.approve(stale)
        self.approve(wrong)
        self.assertEqual([(server.host, 'ACTIVE')], self.hosts())
