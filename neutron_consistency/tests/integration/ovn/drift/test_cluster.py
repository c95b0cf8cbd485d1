"""OVN's databases are read from clusters, load balancers and standbys."""

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_safety
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import ovn_cluster
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import relay


class ClusterTest(small.TestCase):
    def central(self):
        cluster = self.useFixture(ovn_cluster.OvnCluster())
        options = {
            f'ovn_{side}_{key}': path
            for side in ('nb', 'sb')
            for key, path in cluster.tls.items()
        }
        tools = northbound.Tools(cluster, *cluster.tls_arguments)
        return cluster, options, tools

    def kill_leader(self, word, is_sent):
        """At the first request that has the word, before or after it goes."""
        self.ovn.wait_until_whole()
        self._plan = [word, is_sent]

    def test_a_scan_a_repair_and_an_undo_outlive_the_leader(self):
        send, self._plan = ovsdb.Database._send, []

        def fatal(database, message):
            if not (self._plan and self._plan[0] in str(message)):
                return send(database, message)
            is_sent, self._plan = self._plan[1], []
            if is_sent:
                send(database, message)
            self.ovn.kill_leader('nb')
            if not is_sent:
                return send(database, message)
            raise ConnectionResetError('its answer died with it')

        self.patch(ovsdb.Database, '_send', fatal)
        self.nb(test_safety.ORPHAN_PORT)
        damaged = self.tools.rows()

        self.kill_leader('port_security', is_sent=False)
        (found,) = self.findings()
        self.assertEqual([], self._plan)
        for is_sent in False, True:
            self.kill_leader('mutate', is_sent)
            self.assert_outcomes(
                ['repaired'], self.cli.repair_now(found['id'])
            )
            self.assertEqual(([], []), (self._plan, self.findings()))

            self.kill_leader('mutate', is_sent)
            result = self.cli.run('undo', found['id'])
            self.assertEqual((0, []), (result.code, self._plan), result)
            self.assertEqual(damaged, self.tools.rows())

        for option, name, words in (
            ('ca_cert', 'stranger.pem', 'certificate verify failed'),
            ('private_key', 'absent.key', 'ovn_nb_'),
        ):
            wrong = {f'ovn_nb_{option}': self.ovn.dir / name}
            self.assert_error(
                1, words, self.configured(ovn=wrong).run('check')
            )

    def test_a_follower_or_a_load_balancer_will_do(self):
        def reached(**ports):
            remotes = {
                f'ovn_{side}_connection': f'ssl:127.0.0.1:{port}'
                for side, port in ports.items()
            }
            return self.configured(ovn=remotes)

        def balancer(*ports):
            return self.useFixture(relay.Relay(*ports)).port

        dead = process.free_port()
        followers = self.ovn.ports('sb', 'follower')
        north = [self.ovn.ports('nb', r)[0] for r in ('follower', 'leader')]
        self.tools.sb('create', 'Chassis_Private', 'name=ghost')
        for command in (
            reached(sb=followers[0]),
            reached(sb=balancer(dead, *followers), nb=balancer(dead, *north)),
        ):
            (found,) = command.findings()
            self.assertEqual('ghost', found['resource_id'])
            self.assert_outcomes(['repaired'], command.repair_now(found['id']))
            self.assertEqual([], self.findings())
            self.assert_error(0, '', command.run('undo', found['id']))

        # The northbound database decides what is deleted, so it must be fresh.
        self.patch(ovsdb, '_ELECTION_SECONDS', 0)
        self.assert_error(
            1, 'it is not the leader', reached(nb=north[0]).run('check')
        )


class StandbyTest(small.TestCase):
    def serve(self, side, *arguments):
        """Start one more server, and return its address."""
        path = self.ovn.dir / f'{side}-copy'
        self.ovn.spawn(
            path.name,
            process.program('ovsdb-server'),
            f'--remote=punix:{path}',
            f'--unixctl={path}.ctl',
            *arguments,
        ).wait_until(path.exists, 'ovsdb-server')
        return f'unix:{path}'

    def standby(self, side):
        """Start a standby that has never reached its active server."""
        file = self.ovn.dir / f'{side}-copy.db'
        schema = f'/usr/share/ovn/ovn-{side}.ovsschema'
        process.run(process.program('ovsdb-tool'), 'create', file, schema)
        return self.serve(side, file, f'--sync-from=unix:{file}.absent')

    def check(self, side, remotes):
        option = {f'ovn_{side}_connection': remotes}
        return self.configured(ovn=option).run('check', '-f', 'json')

    def test_a_standby_is_unknown_and_the_active_server_is_used(self):
        for side in 'nb', 'sb':
            standby = self.standby(side)
            result = self.check(side, standby)
            self.assert_error(1, 'standby', result)
            self.assertEqual([], result.json)

            result = self.check(side, f'{standby},{self.ovn.remote(side)}')
            self.assertEqual((0, []), (result.code, result.json), result)

    def test_a_relay_that_is_not_connected_is_unknown(self):
        self.patch(ovsdb, '_ELECTION_SECONDS', 0)
        source = f'relay:OVN_Southbound:unix:{self.ovn.dir}/absent'
        result = self.check('sb', self.serve('sb', source))
        self.assert_error(1, 'cut off', result)
        self.assertEqual([], result.json)
