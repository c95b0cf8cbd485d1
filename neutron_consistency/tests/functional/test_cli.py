"""The command line as an operator meets it."""

import os
import pty
import shlex
import socket
import subprocess

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers.neutron import ip

MIGRATE = 'neutron-db-manage --subproject neutron-consistency upgrade heads'


class FirstReportTest(base.TestCase):
    def test_from_already_allocated_to_created_without_the_plugin(self):
        database = shared.neutron_database(migrate=False)
        cloud = self.start(database, plugins=neutron.STOCK)
        network, subnet = cloud.network()
        cloud.bulk(network, ip('10.0.0.100'), ip('10.0.1.100'))
        if faults.PINNED not in faults.FAULTS['bad_address'].releases:
            plants.leak(cloud, subnet, '10.0.0.100')
        self.assertEqual(409, cloud.bulk(network, ip('10.0.0.100')).status)

        database.sql(
            "CREATE USER IF NOT EXISTS reader@'127.0.0.1';"
            f"GRANT SELECT ON {database.name}.* TO reader@'127.0.0.1'"
        )
        read_only = {'database': {'connection': database.url_for('reader')}}
        (finding,) = cli.Cli(cloud, read_only).json('check', codes=[3])
        plan = cloud.dir / 'plan.json'
        cli.InProcess(cloud, read_only).json('repair', '--save-plan', plan)
        self.assertIn(finding['id'], plan.read_text())
        command = cli.Cli(cloud, {'consistency': {'grace_period': 1}})
        advice = command.run('explain', '10.0.0.100').out.split('with:\n')[1]
        self.assertIn(finding['id'], advice)
        for needs_tables in ('scan', 'history', 'status', 'metrics'):
            result = cli.InProcess(cloud).run(needs_tables)
            self.assertEqual(1, result.code)
            self.assertIn(MIGRATE, result.err)

        schema.db_manage(database, *MIGRATE.split()[1:])
        program, *arguments = shlex.split(advice)
        process.run(process.program(program), *arguments)
        self.assertEqual(201, cloud.bulk(network, ip('10.0.0.100')).status)


class CheckTest(base.ReconcilerTestCase):
    def test_the_json_keys(self):
        plants.ipam_leaked_address(self.cloud)
        self.assertEqual(
            'id check state repair project_id network_id subnet_id port_id '
            'ip_address detail resource_type resource_id',
            ' '.join(self.cli.findings()[0]),
        )

    def test_filters_in_any_ordinary_spelling(self):
        fields = plants.ipam_leaked_address(self.cloud).fields
        plants.ipam_leaked_address(self.cloud)
        plants.binding_missing(self.cloud)
        subnet, network = fields['subnet_id'], fields['network_id']
        for count, *filters in (
            (1, '--subnet', f' {subnet.upper()} '),
            (1, '--network', network.replace('-', '')),
            (3, '--project', 'AAAAAAAA-aaaa-aaaa-aaaa-aaaaaaaaaaaa'),
            (0, '--project', 'b' * 32),
            (2, '--check', ' IPAM_leaked_address'),
            (
                3,
                '--check',
                'ipam-leaked-address',
                '--check',
                'binding-missing',
            ),
        ):
            self.assertEqual(count, len(self.cli.findings(*filters)), filters)

    def test_another_ipam_driver_is_skipped_with_the_reason(self):
        plants.ipam_leaked_address(self.cloud)
        config = {'DEFAULT': {'ipam_driver': 'infoblox'}}
        result = cli.InProcess(self.cloud, config).run('check', '-v')
        self.assert_error(
            0, 'ipam-pool-mismatch: ipam_driver is infoblox', result
        )

    def test_a_check_can_be_disabled(self):
        plants.ipam_leaked_address(self.cloud)
        command = self.with_options(disabled_checks='ipam-leaked-address')
        self.assert_error(0, 'disabled_checks', command.run('check'))

    def test_a_misspelt_disabled_check_is_pointed_out(self):
        command = self.with_options(disabled_checks='ipam-leaked')
        for name in ('check', 'repair', 'scan'):
            self.assert_error(0, 'called ipam-leaked.', command.run(name))

    def test_a_users_text_cannot_drive_the_terminal(self):
        _, subnet = self.cloud.network()
        self.db.sql('UPDATE subnets SET name = %s', "é'\x1b[2J\nforged")
        plants.leak(self.cloud, subnet, '10.0.0.100')
        self.assertIn(r"(é'\x1b[2J\nforged)", self.cli.run('check').out)

    def test_progress_goes_to_a_terminal_only(self):
        self.assertNotIn('%', self.cli.run('check').err)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        subprocess.run(self.cli.argv('check'), stderr=theirs, check=True)
        self.assertIn(b'ipam-leaked-address: 0%', os.read(ours, 4096))


class MistakeTest(base.ReconcilerTestCase):
    def assert_one_line(self, code, message, result):
        self.assert_error(code, message, result)
        self.assertEqual((1, ''), (result.err.count('\n'), result.out), result)
        self.assertNotIn('s3cret', result.err)

    def database(self, connection):
        command = cli.Cli(self.cloud, {'database': {'connection': connection}})
        return command.run('check', '-f', 'json')

    def test_wrong_arguments(self):
        for message, *arguments in (
            ('no check is called nope', 'check', '--check=nope'),
            ('not a subnet id', 'check', "--subnet='; DROP TABLE ports"),
            ('not a network id', 'repair', '--apply', '--network='),
            ('needs a project id', 'repair', '--apply', '--project='),
            ('There is no network', 'check', '--network', plants.new_id()),
            ('not an IPv4 or IPv6 address', 'explain', '10.0.0.256'),
            ('not a finding id', 'undo', 'abc'),
            ('needs --check', 'repair', '--approve-all'),
            ('needs --apply', 'repair', '--wait'),
            ('There is no finding', 'dismiss', '0' * 16, '--reason=x'),
            ('/nonexistent', '--config-file=/nonexistent', 'check'),
        ):
            self.assert_one_line(2, message, self.cli.run(*arguments))

    def test_a_database_that_is_down(self):
        result = self.database('mysql+pymysql://me:s3cret@127.0.0.1:1/neutron')
        self.assert_one_line(
            1, 'Cannot reach the database at 127.0.0.1:1', result
        )

    def test_a_database_that_never_answers(self):
        with socket.create_server(('127.0.0.1', 0)) as silent:
            place = f'127.0.0.1:{silent.getsockname()[1]}'
            result = self.database(
                f'mysql+pymysql://me:s3cret@{place}/neutron'
            )
        self.assert_one_line(1, 'timed out', result)

    def test_a_wrong_password(self):
        result = self.database(self.db.url_for('nobody:s3cret'))
        self.assert_one_line(1, 'Access denied', result)

    def test_a_connection_that_is_no_url(self):
        self.assert_one_line(2, 'not a valid URL', self.database('me:s3cret'))
