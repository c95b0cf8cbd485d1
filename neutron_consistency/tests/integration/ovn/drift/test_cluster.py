"""Three-member Raft clusters over TLS, whose leader dies at the worst time."""

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.integration.ovn.drift import test_safety
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import ovn_cluster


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
