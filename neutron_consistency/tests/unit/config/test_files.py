"""Configuration as people really write it."""

import pathlib
from unittest import mock

import fixtures
from oslotest import base

from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import config
from neutron_consistency.common import exceptions

MAIN = 'etc/neutron/neutron.conf'
ML2 = 'etc/neutron/plugins/ml2/ml2_conf.ini'
DROP_IN = 'etc/neutron/neutron.conf.d/a.conf'
POD_OVN = 'tmp/pod-shared/ovn.ini'


class ConfigTest(base.BaseTestCase):
    def setUp(self):
        super().setUp()
        self.dir = pathlib.Path(self.useFixture(fixtures.TempDir()).path)

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return f'--config-file={path}'

    def refusal(self, content):
        error = self.assertRaises(
            exceptions.UsageError, config.load, [self.write('a.conf', content)]
        )
        return str(error)

    def test_crlf_spaces_and_case(self):
        content = (
            b'[Consistency]\r\n'
            b'auto_repair = Binding-Missing ,IPAM_leaked_address  '
            b'dhcp-stranded-port,\r\n'
        )
        conf = config.load([self.write('a.conf', content)])
        self.assertEqual(
            (
                [
                    'ipam-leaked-address',
                    'binding-missing',
                    'dhcp-stranded-port',
                ],
                [],
            ),
            registry.parse(conf.consistency.auto_repair),
        )

    def test_the_last_file_or_directory_wins(self):
        file = self.write('a.conf', b'[consistency]\ngrace_period = 1')
        self.write('d/b.conf', b'[consistency]\ngrace_period = 2')
        directory = f'--config-dir={self.dir}/d'
        self.assertEqual(
            2, config.load([file, directory]).consistency.grace_period
        )
        self.assertEqual(
            1, config.load([directory, file]).consistency.grace_period
        )

    def test_by_default_it_reads_neutrons_files(self):
        self.useFixture(fixtures.EnvironmentVariable('HOME', str(self.dir)))
        self.write('.neutron/neutron.conf', b'[DEFAULT]\ncore_plugin = ml2')
        self.write(
            '.neutron/plugins/ml2/ml2_conf.ini',
            b'[ml2_type_vxlan]\nvni_ranges = 1:9',
        )
        self.write(
            '.neutron/neutron.conf.d/a.conf',
            b'[consistency]\nrepair_limit = 7',
        )
        self.write(
            '.neutron/conf.d/neutron-server/b.conf',
            b'[ml2_type_geneve]\nvni_ranges = 1:5',
        )
        conf = config.load([])
        self.assertEqual(
            ('ml2', ['1:5'], ['1:9'], 7),
            (
                conf.core_plugin,
                conf.ml2_type_geneve.vni_ranges,
                conf.ml2_type_vxlan.vni_ranges,
                conf.consistency.repair_limit,
            ),
        )

    def assert_order(self, *paths, arguments=(), **environment):
        """Assert that each file is read, and wins over those before it."""
        environment['OS_NEUTRON_CONFIG_DIR'] = f'{self.dir}/etc/neutron'
        environment.setdefault('KUBERNETES_SERVICE_HOST', None)
        for name, value in environment.items():
            self.useFixture(fixtures.EnvironmentVariable(name, value))
        for path in paths:
            self.write(path, b'')
        for rank, path in enumerate(paths):
            self.write(path, b'[consistency]\nrepair_limit = %d' % rank)
            conf = config.load(list(arguments))
            self.assertEqual(rank, conf.consistency.repair_limit, path)

    def test_debians_files(self):
        self.assert_order(MAIN, 'etc/neutron/server.conf.d/a.conf', ML2)

    def test_the_files_of_ubuntu_kolla_and_devstack(self):
        self.assert_order(
            DROP_IN, 'etc/neutron/neutron-server.conf.d/a.conf', MAIN, ML2
        )

    def test_rdos_files(self):
        self.assert_order(
            'usr/share/neutron/neutron-dist.conf',
            'usr/share/neutron/server/a.conf',
            MAIN,
            'etc/neutron/plugin.ini',
            'etc/neutron/conf.d/common/z.conf',
            'etc/neutron/conf.d/neutron-server/a.conf',
        )

    def test_the_files_of_openstack_helm(self):
        self.assert_order(
            MAIN, POD_OVN, ML2, DROP_IN, KUBERNETES_SERVICE_HOST='127.0.0.1'
        )

    def test_outside_a_pod_nothing_is_read_from_tmp(self):
        self.write(POD_OVN, b'[consistency]\ngrace_period = 0')
        self.assert_order(MAIN)
        self.assertEqual(900, config.load([]).consistency.grace_period)

    def test_the_files_that_the_wsgi_variables_name(self):
        self.write(ML2, b'[consistency]\ngrace_period = 0')
        self.assert_order(
            'etc/neutron/b.ini',
            'srv/a.conf',
            DROP_IN,
            OS_NEUTRON_CONFIG_FILES=f' b.ini; {self.dir}/srv/a.conf;',
        )
        self.assertEqual(900, config.load([]).consistency.grace_period)

    def test_a_given_file_brings_the_directory_that_neutron_would_add(self):
        self.assert_order(DROP_IN, MAIN, arguments=[self.write(MAIN, b'')])
        self.write(DROP_IN, b'[consistency]\ngrace_period = 0')
        conf = config.load([self.write('another-cloud/neutron.conf', b'')])
        self.assertEqual(900, conf.consistency.grace_period)

    def test_a_directory_that_cannot_be_listed_is_an_error(self):
        self.assert_order(MAIN, 'etc/neutron/server.conf.d/a.conf')
        denied = PermissionError(13, 'Permission denied', 'server.conf.d')
        # The tests may run as root, who can read every directory.
        with mock.patch('os.listdir', side_effect=denied):
            for arguments in [], [f'--config-dir={self.dir}']:
                error = self.assertRaises(
                    exceptions.UsageError, config.load, arguments
                )
                self.assertIn('Permission denied', str(error))

    def test_a_broken_line_is_located_but_not_quoted(self):
        message = self.refusal(b'[nova]\npassword s3cret\n')
        self.assertIn('a.conf:2', message)
        self.assertNotIn('s3cret', message)

    def test_a_byte_order_mark_is_named(self):
        self.assertIn('byte order mark', self.refusal(b'\xef\xbb\xbf[nova]\n'))

    def test_another_encoding_is_named(self):
        self.assertIn('not UTF-8', self.refusal('[nova]\n'.encode('utf-16')))

    def test_a_bad_value_is_named(self):
        self.assertIn(
            'grace_period', self.refusal(b'[consistency]\ngrace_period = 15m')
        )

    def test_half_of_the_files_cannot_pass_for_a_healthy_cloud(self):
        self.assertIn(
            'core_plugin', self.refusal(b'[database]\nconnection = sqlite://')
        )
