"""Our check as neutron-status calls it. A functional test runs that too."""

import threading
from unittest import mock

from oslo_config import cfg
from oslo_upgradecheck.upgradecheck import Code

from neutron_consistency import upgrade_check
from neutron_consistency.reconciler import scanning
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import troubled_cloud


class Expecting:
    def expect(self, code, words):
        conf = cfg.ConfigOpts()
        conf([f'--config-file={self.cloud.config_file}'])
        _, check = upgrade_check.Checks().get_checks()[self.row]
        with mock.patch.object(cfg, 'CONF', conf):
            result = check(None)
        self.assertEqual(code, result.code, result.details)
        self.assertIn(words, result.details)
        self.assertNotIn('s3cret', result.details)


class MigrationsTest(Expecting, small_cloud.TestCase):
    row = 0

    def test_a_dismissed_finding_would_stop_the_upgrade_all_the_same(self):
        self.expect(Code.WARNING, 'no revision of Neutron 16 to')
        self.db.sql('CREATE TABLE alembic_version (version_num TEXT)')
        self.db.insert('alembic_version', version_num='0e6eff810791')
        port = self.cloud.port('p', self.cloud.network('n'), host='a')
        self.cloud.bind(port, 'b', 'INACTIVE')
        self.expect(Code.SUCCESS, 'Nothing found.')

        self.db.sql(
            'UPDATE ml2_port_bindings SET profile = %s', '{"trusted": 1}'
        )
        (found,) = self.cli.findings('--check=upgrade-trusted-bindings')
        self.cli.run('dismiss', found['id'], '--reason=x')
        words = (
            '1 upgrade-trusted-bindings would stop the upgrade to Neutron 25'
        )
        self.expect(Code.WARNING, words)

        self.db.sql("UPDATE alembic_version SET version_num = '5bcb7b31ec7d'")
        self.expect(Code.SUCCESS, 'Nothing found.')


class FindingsTest(Expecting, troubled_cloud.TestCase):
    row = 1

    def test_it_warns_of_a_finding_until_that_is_dismissed(self):
        troubled_cloud.subnet(self.cloud, 'a', '10.0.0', leaked=1)
        self.expect(Code.WARNING, '1 open finding(s): 1 ipam-leaked-address')
        self.cli.run('dismiss', self.cli.findings()[0]['id'], '--reason=x')
        self.expect(Code.SUCCESS, 'Nothing found.')

    def test_stored_findings_count_only_where_a_service_would_be_asked(self):
        for id, name in enumerate(('port-rescheduled', 'segment-leaked-id')):
            self.db.add(
                'consistency_findings', id=id, check_name=name, state='new'
            )
        self.expect(Code.WARNING, '1 open finding(s): 1 port-rescheduled.')

    def test_whatever_goes_wrong_is_a_warning(self):
        self.db.sql('DROP TABLE ipamallocations')
        self.expect(Code.WARNING, 'no such table: ipamallocations')
        for error in (RuntimeError('s3cret'), SystemExit(1)):
            with mock.patch.object(scanning, 'Scanner', side_effect=error):
                self.expect(Code.WARNING, type(error).__name__)
        self.cloud.config_file.write_text('[DEFAULT]\n')
        self.expect(Code.WARNING, '[database] connection is not set')

    def test_it_does_not_wait_for_ever(self):
        released = threading.Event()
        self.addCleanup(released.set)
        self.patch(upgrade_check, '_SECONDS', 0)
        self.patch(upgrade_check, '_others', lambda _: released.wait())
        self.expect(Code.WARNING, 'did not end')
