"""A port repair logs in with the options of [consistency_neutron]."""

from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.servers import cli

WRONG_PASSWORD = 'n0t-th3-s3cr3t'


class CredentialsTest(base.TestCase):
    def setUp(self):
        super().setUp()
        [self.finding] = base.plant(1)

    def port(self):
        return self.cloud.show('port', self.finding['port_id'])

    def failure(self, options, *flags):
        """Return the reason given for a repair that must fail."""
        command = cli.Cli(self.cloud, {'consistency_neutron': options})
        before = self.port()
        result = command.run(
            *flags,
            *('repair', '--apply', '--grace-period=0'),
            *(self.finding['id'], '-f', 'json'),
        )
        self.assertEqual(1, result.code, result)
        self.assertEqual(before, self.port())
        journal = self.cloud.db.sql('SELECT * FROM consistency_journal')
        for text in (result.out, result.err, str(journal)):
            self.assertNotIn(options['password'], text)
        [row] = result.json
        self.assertEqual('failed', row['outcome'])
        self.assertIn('[consistency_neutron]', row['note'])
        return row['note']

    def test_an_admin_deletes_the_port_and_can_bring_it_back(self):
        command, mac = cli.Cli(self.cloud), self.port()['mac_address']
        [row] = command.repair_now(self.finding['id'])
        self.assertEqual('repaired', row['outcome'])
        self.assertIsNone(self.port())

        result = command.run('undo', self.finding['id'])
        self.assertEqual(0, result.code, result)
        [port] = self.cloud.ports(self.finding['network_id'])
        self.assertEqual(
            (mac, self.finding['project_id']),
            (port['mac_address'], port['project_id']),
        )

    def test_a_wrong_password(self):
        note = self.failure({'password': WRONG_PASSWORD}, '-vv')
        self.assertIn('401', note)

    def test_a_user_who_is_no_admin(self):
        # The member owns the port; the stranger cannot even see it.
        for user in ('member', 'stranger'):
            note = self.failure(base.identity().credentials(user))
            self.assertIn('needs the admin role', note, user)
