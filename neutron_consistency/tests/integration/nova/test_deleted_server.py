"""Ports that outlive their server."""

from neutron_consistency.tests.integration.nova import base

CHECK = 'port-deleted-server'
CLAIM = ('device_id', 'device_owner', 'binding:host_id', 'binding:vif_type')


def claim(port):
    return {key: port[key] for key in CLAIM}


class DeletedServerTest(base.TestCase):
    def test_port_that_nova_made_is_deleted(self):
        self.assert_repaired(CHECK, self.orphan())
        self.assert_ports()

    def test_port_that_nova_made_without_a_service_token_is_deleted(self):
        self.assert_repaired(CHECK, self.orphan('no-token'))
        self.assert_ports()

    def test_users_port_is_unbound_as_by_nova_and_undo_binds_it_back(self):
        left, freed = self.create_port(), self.create_port()
        servers = [
            self.begin_boot('fail-unbind', port=left),
            self.begin_boot(port=freed),
        ]
        for server in servers:
            server.wait('active').delete()
        [claimed] = servers[0].ports()

        finding = self.assert_repaired(CHECK, left)
        self.assertEqual(
            claim(self.neutron.show('port', freed['id'])),
            claim(self.neutron.show('port', left['id'])),
        )

        result = self.cli.run('undo', finding['id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(
            claim(claimed), claim(self.neutron.show('port', left['id']))
        )

    def test_port_that_nova_made_and_a_user_reused_is_only_unbound(self):
        port = self.orphan()
        self.neutron.update('port', port['id'], device_id='', device_owner='')
        self.boot('fail-unbind', port=port).delete()

        self.assert_repaired(CHECK, port)

        self.assertEqual(
            '', self.neutron.show('port', port['id'])['device_id']
        )

    def test_trunks_parent_needs_approval(self):
        port = self.create_port()
        self.neutron.create(
            'trunk', port_id=port['id'], project_id=self.project_id
        )
        self.boot('fail-unbind', port=port).delete()

        [finding] = self.assert_untouched(CHECK)
        self.assertIn('trunk', finding['detail'])

    def test_ports_with_no_record_are_approved_together_under_the_brake(self):
        server = self.boot('skip-delete', nics=3)
        server.delete()
        self.forget_history(*server.ports())
        self.assert_untouched(CHECK, CHECK, CHECK)
        everything = (self.scope, f'--check={CHECK}', '--approve-all')

        self.cli.repair_now(*everything, '--limit=2', codes=[4])
        self.assertEqual(3, len(server.ports()))

        self.cli.repair_now(*everything, '--action=delete', codes=[0])
        self.assert_ports()


class UnknownServerTest(base.TestCase):
    def test_operator_chooses_the_repair_of_an_archived_servers_ports(self):
        server = self.boot('skip-delete', nics=2)
        server.delete()
        self.nova.archive_deleted_servers()
        check = 'port-unknown-server'
        first, second = self.assert_untouched(check, check)

        [row] = self.cli.repair_now(first['id'], codes=[3])
        self.assertEqual('needs-approval', row['outcome'])

        self.approve(first, '--action=unbind')
        self.approve(second, '--action=delete')
        [port] = self.neutron.ports(self.network_id)
        self.assertEqual(
            (first['port_id'], ''), (port['id'], port['device_id'])
        )
