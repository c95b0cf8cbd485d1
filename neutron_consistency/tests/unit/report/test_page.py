"""What the report says. How it looks is tested in a browser."""

import html
import os
import re
import shlex
import sys
import zipfile

from neutron_consistency.checks.engine import registry
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs
from neutron_consistency.tests.unit import troubled_cloud
from neutron_consistency.tests.unit.troubled_cloud import days_ago
from neutron_consistency.tests.unit.troubled_cloud import subnet


def words(markup):
    return ' '.join(html.unescape(re.sub('<[^>]*>', ' ', markup)).split())


class Page:
    def __init__(self, path):
        self.source = path.read_text(encoding='utf-8')

    def markup(self, id):
        found = re.search(rf'<(\w+) id="{id}".*?</\1>', self.source, re.S)
        return found[0] if found else ''

    def text(self, id):
        return words(self.markup(id))

    def rows(self, id):
        rows = re.findall('<tr>.*?</tr>', self.markup(id), re.S)
        return [words(row) for row in rows[1:]]

    def commands(self, id):
        found = re.findall('<pre>(.*?)</pre>', self.markup(id))
        return [shlex.split(html.unescape(each))[1:] for each in found]


class TestCase(troubled_cloud.TestCase):
    def report(self, *arguments, code=3, cli=None):
        path = self.cloud.dir / 'report.html'
        result = (cli or self.cli).run('report', '--output', path, *arguments)
        self.assert_error(code, 'Wrote ', result)
        return Page(path)


class ReportTest(TestCase):
    def test_a_clean_cloud(self):
        subnet(self.cloud, 'a', '10.0.0', used=5)
        page = self.report(code=0)
        self.assertIn('Nothing found', page.text('verdict'))
        self.assertEqual('What to do next Nothing.', page.text('next'))
        self.assertIn('[nova] has no credentials', page.text('skipped'))

    def test_a_troubled_cloud_is_described_and_not_changed(self):
        troubled_cloud.fill(self.cloud, self.cli)
        before = self.db.content()
        page = self.report()
        self.assertEqual(before, self.db.content())
        self.assertIn(
            '52 open findings By repair class: 49 safe, 3 approval, 0 none.',
            page.text('verdict'),
        )
        self.assertIn('90% full: public-v4 203.0.113.0/24.', page.text('next'))
        self.assertRegex(page.rows('subnets')[0], '^public.* 96% 212 31 10$')
        self.assertEqual(
            ['vlan on physnet0 200-400 76% 148 6 47'], page.rows('id-pools')
        )
        self.assertIn('Repaired: 25 Undone: 0', page.text('repairs'))
        self.assertRegex(page.rows('by-network')[0], '^public .* 31$')
        for finding in self.cli.findings():
            self.assertIn(finding['detail'], page.text(finding['id']))

    def test_ages(self):
        _, id = subnet(self.cloud, 'a', '10.0.0', leaked=10)
        self.cli.json('scan')
        ages = [31] * 4 + [29, 8, 7] + [6, 1] + [0.9]
        for finding, days in zip(self.cli.findings(), ages):
            self.db.sql(
                'UPDATE consistency_findings SET first_seen_at = %s '
                'WHERE id = %s',
                days_ago(days),
                finding['id'],
            )
        self.cloud.reserve(id, '10.0.0.99')
        self.assertEqual(
            ['ipam-leaked-address 11 4 3 2 1 1'],
            self.report().rows('by-check'),
        )

    def test_its_commands_repair_what_it_covers_and_no_more(self):
        _, id = subnet(self.cloud, 'chosen', '10.0.0', leaked=3)
        subnet(self.cloud, 'other', '10.0.1', leaked=1)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.cloud.dir)
        cli = self.with_config(
            consistency={'grace_period': 0, 'repair_limit': 2}
        )
        page = self.report('--subnet', id, cli=cli)
        self.assertNotIn('10.0.1', page.source)
        for command in page.commands('next'):
            self.cli.run(*command)
        (left,) = self.cli.findings()
        self.assertEqual('10.0.1.2', left['ip_address'])

        (command,) = self.report(cli=cli).commands(left['id'])
        self.cli.run(*command)
        self.cli.run('undo', left['id'])
        self.assertIn('Repaired: 3 Undone: 1', self.report().text('repairs'))
        only = self.report('--subnet', id, code=0)
        self.assertIn('Repaired: 3 Undone: 0', only.text('repairs'))

    def test_it_says_what_it_left_out(self):
        subnet(self.cloud, 'a', '10.0.0', leaked=6)
        self.cli.run('dismiss', self.cli.findings()[0]['id'], '--reason=x')
        page = self.report('--max-findings=2')
        self.assertEqual(2, page.source.count('<article'))
        self.assertIn('lists 2 and leaves out 3', page.text('findings'))
        self.assertIn('Left out 1 dismissed finding', page.text('skipped'))
        self.assertIn('Left out 3 findings', page.text('skipped'))
        self.assertRegex(page.rows('subnets')[0], ' 0 6 247$')

    def test_a_failed_check_is_never_a_clean_verdict(self):
        self.db.sql('DROP TABLE ml2_gre_allocations')
        page = self.report(code=1)
        self.assertRegex(page.text('verdict'), r'^Incomplete: 1 check failed')
        self.assertRegex(page.text('skipped'), 'Failed segment-leaked-id')
        self.assertIn('VNI pools The database failed', page.text('skipped'))

    def test_the_fullest_subnet_is_not_the_one_with_most_addresses(self):
        for n in range(22):  # their addresses are outside their pools
            network, id = subnet(self.cloud, f'n{n}', '10.0.0')
            outside = troubled_cloud.addresses('10.9.9', 1, 3)
            self.cloud.port(f'p{n}', network, [(id, a) for a in outside])
        subnet(self.cloud, 'fullest', '10.0.0', used=2)
        page = self.report(code=0)
        self.assertRegex(page.rows('subnets')[0], '^fullest.* 2 0 251$')
        self.assertIn('the 10 fullest of 23', page.text('pools'))

    def test_an_ipv6_pool(self):
        _, id = subnet(self.cloud, 'a', '10.0.0')
        self.db.sql(
            "UPDATE ipallocationpools SET first_ip = 'fd::2', "
            "last_ip = 'fd::ffff:ffff:ffff:ffff'"
        )
        self.cloud.reserve(id, 'fd::a')
        self.assertRegex(self.report().rows('subnets')[0], r'0 1 1.8e\+19$')

    def test_provider_vlans_are_no_pool_but_an_exhausted_range_is(self):
        network = self.cloud.network('a')
        troubled_cloud.vlans(self.cloud, network, 'provider', [7], 1, 0)
        troubled_cloud.vlans(self.cloud, network, 'physnet0', [7, 200], 2, 0)
        self.assertEqual(
            ['vlan on physnet0 200-400 100% 1 0 0'],
            self.report(code=0).rows('id-pools'),
        )

    def test_idle_ports_are_a_hint_and_no_finding(self):
        cloud, network = self.cloud, self.cloud.network('a')
        cloud.port('down', network, host='h', device_owner='compute:a')
        cloud.port('unbound', network, device_owner='compute:a')
        cloud.port('ownerless', network)
        cloud.port('active', network, status='ACTIVE')
        cloud.port('metadata', network, device_owner='network:distributed')
        cloud.port('recent', network)
        self.db.sql(
            'UPDATE standardattributes SET updated_at = %s WHERE id IN '
            "(SELECT standard_attr_id FROM ports WHERE name = 'recent')",
            days_ago(29),
        )
        page = self.report(code=0)
        self.assertEqual(
            ['compute:a 1 1', 'no owner 0 1'],
            [row.rsplit(' ', 2)[0] for row in page.rows('idle')],
        )

    def test_a_name_is_never_markup(self):
        subnet(self.cloud, '<b>"&\u202e{{7*7}}', '10.0.0', leaked=1)
        page = self.report()
        self.assertNotIn('<b>', page.source)
        self.assertNotIn('\u202e', page.source)
        self.assertIn(r'<b>"&\u202e{{7*7}}', page.text('subnets'))

    def test_a_password_in_a_url_is_not_shown(self):
        url = f'http://me:s3cret@127.0.0.1:{process.free_port()}'
        check = registry.all_checks()['port-rescheduled']
        self.patch(check, 'find', lambda scan: scan.prove('nova'))
        cli = self.with_config(nova={'auth_type': 'none', 'endpoint': url})
        page = self.report(code=1, cli=cli)
        self.assertIn('Cannot reach Nova', page.text('skipped'))
        self.assertNotIn('s3cret', page.source)

    def test_a_wrong_output_is_refused(self):
        for path in (self.cloud.dir, self.cloud.dir / 'missing/report.html'):
            result = self.cli.run('report', '--output', path)
            self.assert_error(2, str(path), result)


class WithoutTablesTest(TestCase):
    our_tables = False

    def test_it_works_from_a_zip_file_and_says_what_needs_the_tables(self):
        subnet(self.cloud, 'a', '10.0.0', leaked=1)
        wheel, path = self.cloud.dir / 'a.whl', self.cloud.dir / 'report.html'
        with zipfile.ZipFile(wheel, 'w') as archive:
            for file in (venvs.ROOT / 'neutron_consistency').rglob('*'):
                name = file.relative_to(venvs.ROOT)
                if not {'tests', '__pycache__'}.intersection(name.parts):
                    archive.write(file, name)
        script = (
            'import sys; from neutron_consistency.cmd import main\n'
            "assert '.whl' in main.__file__\n"
            "assert 'neutron_consistency.report.page' not in sys.modules\n"
            'assert main.main() == 3'
        )
        process.run(
            *(sys.executable, '-c', script),
            *self.cli.argv('report', '--output', path)[1:],
            '--check=ipam-leaked-address',
            cwd=self.cloud.dir,
            env=process.environment(PYTHONPATH=str(wheel)),
        )
        page = Page(path)
        self.assertIn('1 open finding', page.text('verdict'))
        self.assertIn('Create the tables', page.text('next'))
        self.assertIn('Left out Repairs over time', page.text('skipped'))
