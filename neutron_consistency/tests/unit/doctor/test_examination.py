"""Each of the doctor's answers, and that no server can hold it up."""

import json
import socket

from neutron_consistency.cmd import config
from neutron_consistency.db.own import hosts
from neutron_consistency.doctor import stored
from neutron_consistency.reconciler import worker
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import troubled_cloud

LEAKED = 'ipam-leaked-address'


class DoctorTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        self.db.add(
            'consistency_checks',
            check_name=LEAKED,
            scanned_at=troubled_cloud.days_ago(0),
        )
        self.host('one')

    def host(self, name, version='1.0', guards='bulk-ports,fence'):
        self.db.add(
            'consistency_hosts', host=name, version=version, guards=guards
        )

    def command(self, kind=cli.InProcess, **config):
        plugins = {'service_plugins': 'router,consistency'}
        return kind(self.cloud, {'DEFAULT': plugins, **config})

    def lines(self, *arguments, **config):
        """Holds every run to the exit code, the remedies and the secrets."""
        arguments = arguments or ['--timeout=120']
        result = self.command(**config).run('doctor', '-f', 'json', *arguments)
        noes = [line for line in result.json if line['answer'] == 'no']
        self.assertEqual(1 if noes else 0, result.code, result)
        self.assertTrue(all(line['remedy'] for line in noes), result)
        self.assertNotIn('s3cret', result.out + result.err)
        return {line['topic']: line for line in result.json}

    def expect(self, topic, answer, words, **config):
        line = self.lines(**config)[topic]
        self.assertEqual(answer, line['answer'], line)
        self.assertIn(words, f'{line["detail"]} {line["remedy"]}')

    def test_a_sound_installation_fits_a_screen_and_is_not_changed(self):
        before = self.db.content()
        result = self.command().run('doctor', '--timeout=120')
        self.assertEqual(0, result.code, result)
        self.assertLessEqual(result.out.count('\n'), 24, result)
        self.assertEqual(before, self.db.content())

    def test_the_files_of_a_directory_are_named(self):
        extra = self.cloud.dir / 'extra'
        extra.mkdir()
        path = process.write_ini(extra / 'ranges.conf', {'ml2': {}})
        detail = self.lines(f'--config-dir={extra}')['config']['detail']
        self.assertIn(str(self.cloud.config_file), detail)
        self.assertIn(str(path), detail)

    def test_a_file_that_only_the_plugin_has_read(self):
        def expect(answer, words, host, *paths, arguments=()):
            self.db.sql(
                'UPDATE consistency_hosts SET host = %s, config_files = %s',
                host,
                json.dumps([str(p) for p in (self.cloud.config_file, *paths)]),
            )
            line = self.lines('--timeout=120', *arguments)['plugin-config']
            self.assertEqual(answer, line['answer'], line)
            self.assertIn(str(words), line['detail'])

        def file(section):
            path = self.cloud.dir / f'{section}.conf'
            return process.write_ini(path, {section: {'option': 'value'}})

        self.expect('plugin-config', 'note', 'No host')
        here, ours = socket.gethostname(), file('consistency')
        absent = self.cloud.dir / 'absent.conf'
        expect('yes', 'all of its files', here)
        for host in here, 'another':
            for path in ours, file('consistency_neutron'), file('DEFAULT'):
                expect('no', path, host, path)
        expect('yes', '', here, ours, arguments=[f'--config-file={ours}'])
        expect('note', 'needs none', here, file('fwaas'))
        expect('no', absent, here, absent)
        expect('note', absent, 'another', absent)

    def test_wrong_configuration(self):
        self.cloud.config_file.write_text('[database]\ns3cret\n')
        self.expect('config', 'no', 'Cannot parse')

    def test_the_plugin_is_not_loaded(self):
        self.expect('plugin', 'no', 'Add consistency', DEFAULT={})

    def test_missing_tables(self):
        self.db.sql('DROP TABLE consistency_hosts')
        self.expect('tables', 'no', 'neutron-db-manage')
        self.expect('guards', 'unknown', 'needs the tables')

    def test_a_database_that_is_not_neutrons(self):
        lines = self.lines(database={'connection': 'sqlite://'})
        self.assertIn('no such table: ports', lines['database']['detail'])
        self.assertEqual('unknown', lines['tables']['answer'])

    def test_auto_repair(self):
        for answer, words, options in (
            ('note', 'It is off', {'auto_repair': ''}),
            ('yes', f'safe repairs of {LEAKED}, once', {}),
            ('no', 'disabled_checks', {'disabled_checks': LEAKED}),
            ('no', 'repair_limit is 0', {'repair_limit': 0}),
            ('no', '[nova]', {'auto_repair': 'port-rescheduled'}),
        ):
            options = {'auto_repair': LEAKED, **options}
            self.expect('auto-repair', answer, words, consistency=options)
        typo = {'auto_repair': 'leaked'}
        self.expect('config', 'no', 'is called leaked', consistency=typo)

    def test_scanning(self):
        def last_scan(change, *values):
            self.db.sql(f'UPDATE consistency_checks SET {change}', *values)

        self.expect('scanning', 'yes', 'The last scan was')
        last_scan('braked = 1')
        self.expect('scanning', 'no', 'The brake refused')
        last_scan("braked = 0, outcome = 'failed'")
        self.expect('scanning', 'no', 'could not check')
        last_scan(
            "outcome = 'ok', scanned_at = %s", troubled_cloud.days_ago(0.5)
        )
        self.expect('scanning', 'no', '12 hours ago')
        self.expect('scanning', 'yes', '', consistency={'scan_interval': 0})
        last_scan('scanned_at = NULL')
        self.expect('scanning', 'no', 'Nothing has scanned yet')

    def test_guards(self):
        self.host('two')
        self.expect('guards', 'yes', 'version 1.0, bulk-ports, fence.')
        self.host('three', version='0.9')
        self.expect('guards', 'note', 'The hosts differ')
        self.host('four', guards='')
        self.expect('guards', 'no', 'no guard')
        self.db.sql('DELETE FROM consistency_hosts')
        self.expect('guards', 'no', 'No host')

    def test_tables_that_came_after_the_start_need_no_restart(self):
        self.db.sql('DELETE FROM consistency_hosts')
        said = 'needs no restart: its guards run, and it says so'
        self.expect('guards', 'no', f'{said} within 300 s')
        off = {'scan_interval': 0}
        self.expect('guards', 'no', f'{said} at its next', consistency=off)
        conf = config.load(self.cli.argv()[1:])
        worker.Ticker(conf, hosts.Host('one', '1.0', ['fence'], [])).tick()
        self.expect('guards', 'yes', 'one (seen')

    def test_only_a_guard_that_does_not_fit_is_a_fault(self):
        for answer, reason in (
            ('yes', 'no L3 plugin'),
            ('no', 'Neutron changed: _a_method'),
            ('no', 'see the log'),
        ):
            self.db.sql('DELETE FROM consistency_hosts')
            self.host('one', guards=f'fence,skipped ({reason}): router-update')
            self.expect('guards', answer, reason)

    def test_novas_ports(self):
        self.expect('nova-ports', 'note', 'recorded yet')
        self.db.add('consistency_port_events', id='1', host='node', by_nova=0)
        self.expect('nova-ports', 'no', 'Set [consistency] nova_users')
        self.db.add('consistency_port_events', id='2', host='node', by_nova=1)
        self.expect('nova-ports', 'yes', 'are recognised')

    def test_our_ipam_driver_is_suggested_for_a_large_subnet(self):
        self.patch(stored, 'LARGE_SUBNET', 5)
        troubled_cloud.subnet(self.cloud, 'small', '10.0.0', used=4)
        self.expect('ipam-driver', 'yes', 'this small')
        troubled_cloud.subnet(self.cloud, 'large', '10.0.1', used=5)
        self.expect('ipam-driver', 'note', 'ipam_driver = consistency')
        ours = {'ipam_driver': 'consistency'}
        self.expect('ipam-driver', 'yes', 'It is consistency', DEFAULT=ours)

    def test_credentials(self):
        self.expect('nova-credentials', 'note', 'check(s) are skipped')
        nova = self.useFixture(nova_stand_in.Nova())
        self.expect('nova-credentials', 'yes', 'work', nova=nova.options)
        nova.services = lambda: (401, {'error': {'message': 'Who is it?'}})
        self.expect('nova-credentials', 'no', 'Who is it?', nova=nova.options)

    def test_a_missing_role_is_a_fault_only_if_auto_repair_needs_it(self):
        nova = self.useFixture(nova_stand_in.Nova())
        nova.services = lambda: nova_stand_in.FORBIDDEN
        for answer, checks in ('note', LEAKED), ('no', 'port-rescheduled'):
            self.expect(
                'nova-credentials',
                answer,
                'needs the admin role',
                nova=nova.options,
                consistency={'auto_repair': checks},
            )

    def test_a_password_in_a_url_is_not_shown(self):
        url = f'http://me:s3cret@127.0.0.1:{process.free_port()}'
        options = {'auth_type': 'none', 'endpoint': url}
        self.expect('nova-credentials', 'no', 'Cannot reach', nova=options)

    def test_it_ends_while_every_server_is_still_silent(self):
        with socket.create_server(('127.0.0.1', 0)) as silent:
            place = f'127.0.0.1:{silent.getsockname()[1]}'
            login = {
                'auth_type': 'v3password',
                'auth_url': f'http://{place}/v3',
                'user_id': 'me',
                'password': 's3cret',
                'timeout': 3600,
            }
            lines = self.lines(
                '--timeout=1',
                kind=cli.Cli,
                database={
                    'connection': f'mysql+pymysql://me:s3cret@{place}/n'
                },
                nova=login,
                consistency_neutron=login,
            )
        self.assertEqual('no', lines['database']['answer'])
        self.assertEqual('unknown', lines['scanning']['answer'])
        for service in ('neutron', 'nova', 'keystone'):
            line = lines[f'{service}-credentials']
            self.assertEqual('No answer in 1 s.', line['detail'])
