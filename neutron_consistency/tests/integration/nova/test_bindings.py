"""A real move or shelve fails, and leaves a live server's port wrong."""

from concurrent import futures
import threading

from neutron_consistency.tests.integration.nova import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova_cloud
from neutron_consistency.tests.servers import process

CHECKS = '--check=binding-*'


class TestCase(base.TestCase):
    def hosts(self):
        return [binding[-2:] for binding in self.bindings()]

    def only(self, check):
        [finding] = self.assert_untouched(check)
        return finding

    def mend(self, check):
        """Repair, undo, and repair what the next scan finds."""
        broken = self.hosts()
        finding = self.only(check)
        self.approve(finding)
        self.assert_untouched()
        result = self.cli.run('undo', finding['id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(broken, self.hosts())
        self.approve(self.only(check))
        self.assert_untouched()

    def fail_to_migrate(self, server):
        server.begin_live_migration()
        server.wait_for_migration('error', 'failed')

    def assert_migrates(self, server):
        target = server.other_host
        server.begin_live_migration()
        server.wait_for_migration('completed')
        self.assertIn((target, 'ACTIVE'), self.hosts())


class FailedMoveTest(TestCase):
    def test_a_rollback_deletes_the_active_binding(self):
        server = self.boot('abort-move late-switch')
        [port] = server.ports()
        self.fail_to_migrate(server)
        self.assertEqual([(server.host, 'INACTIVE')], self.hosts())
        rename = 'PUT', f'ports/{port["id"]}', {'port': {'name': 'mine'}}
        self.assertEqual(404, self.neutron.api(*rename).status)

        self.mend('binding-stale-inactive')
        self.assertEqual(200, self.neutron.api(*rename).status)
        self.assert_migrates(server)

    def test_an_evacuation_fails_after_its_ports_have_moved(self):
        server = self.boot('fail-rebuild')
        source, target = server.host, server.other_host
        with self.nova.host_down(source):
            server.act('evacuate', {})
            server.wait_for_migration('error', 'failed')
        self.assertEqual([(target, 'ACTIVE')], self.hosts())
        [advice] = self.cli.findings(self.scope)
        self.assertEqual('none', advice['repair'])
        self.assertIn('is in ERROR', advice['detail'])

        server.act('os-resetState', {'state': 'active'})
        self.mend('binding-wrong-host')
        self.assertEqual([(source, 'ACTIVE')], self.hosts())
        self.assertEqual(['ovs'], server.plugged_as())

    def test_a_rollback_cannot_bind_the_port_again(self):
        server = self.boot('abort-move hold-migrating')
        server.begin_live_migration()
        server.wait_until_held()
        with self.neutron.refusing(server.host):
            server.release()
            server.wait_for_migration('error', 'failed')
        self.assertEqual(['binding_failed'], server.plugged_as())

        self.approve(self.only('binding-failed'))
        self.assert_untouched()
        self.assertEqual(['ovs'], server.plugged_as())

    def test_a_rollback_leaves_migrating_to(self):
        server = self.boot('abort-move skip-delete')
        self.fail_to_migrate(server)
        inactive, migrating = self.cli.repair_now(self.scope, codes=[3])
        self.assertEqual(
            ('repaired', 'needs-approval'),
            (inactive['outcome'], migrating['outcome']),
        )

        self.mend('binding-stale-migration')
        self.assertEqual({}, server.ports()[0]['binding:profile'])
        self.assert_migrates(server)

    def test_an_offload_cannot_unbind_the_port(self):
        server = self.boot('fail-unbind')
        server.act('shelve')
        server.wait('shelved_offloaded')
        process.wait_until(lambda: not server.host, 'its host to be cleared')

        self.mend('binding-shelved-host')
        self.assertEqual([('', 'ACTIVE')], self.hosts())
        server.act('unshelve')
        server.wait('active')
        self.assertEqual([(server.host, 'ACTIVE')], self.hosts())


class LookAlikeTest(TestCase):
    def test_a_member_gives_a_port_the_id_of_their_other_server(self):
        first, second = self.boot(), self.boot()
        if first.host == second.host:
            second.live_migrate()
        [port] = first.ports()
        response = self.neutron.api(
            'PUT',
            f'ports/{port["id"]}',
            {'port': {'device_id': second.id}},
            self.cloud.keystone.headers('member'),
        )
        self.assertEqual(200, response.status)
        self.create_port(device_id=second.id, device_owner='compute:nova')
        self.assertEqual([], self.cli.findings(self.scope, CHECKS))


class StormTest(TestCase):
    def test_healthy_moves_give_no_finding_under_a_storm_of_repairs(self):
        server, stop = self.boot(nics=2), threading.Event()
        # binding-stale-inactive rightly reports a live migration's binding.
        checks = (
            '--check=binding-wrong-host,binding-failed,'
            'binding-stale-migration,binding-shelved-host'
        )

        def storm():
            command, passes = cli.InProcess(self.neutron), []
            while not stop.is_set():
                passes.append(
                    command.repair_now(self.scope, checks, '--approve-all')
                )
            return passes

        with futures.ThreadPoolExecutor(1) as pool:
            job = pool.submit(storm)
            try:
                self.move_about(server)
            finally:
                stop.set()
        self.assertGreater(len(job.result()), 1)
        self.assertEqual([], [row for rows in job.result() for row in rows])
        self.assert_untouched()

    def move_about(self, server):
        self.assert_migrates(server)
        for ending, status in (
            ('revertResize', 'reverted'),
            ('confirmResize', 'confirmed'),
        ):
            server.act('resize', {'flavorRef': nova_cloud.LARGE})
            server.wait('resized')
            server.act(ending)
            server.wait_for_migration(status)
        server.act('shelve')
        server.wait('shelved_offloaded')
        server.act('unshelve')
        server.wait('active')
        with self.nova.host_down(server.host):
            server.act('evacuate', {})
            server.wait_for_migration('done')
            # The old host would do this when it starts again.
            self.nova.db.sql(
                "UPDATE migrations SET status = 'completed' "
                "WHERE status = 'done'"
            )
