"""The overview on a real Neutron and its real database."""

import json
import subprocess

from neutron_consistency.tests import demo_report
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.unit.report import test_page


class OverviewTest(base.ReconcilerTestCase):
    def test_the_report_and_the_summary(self):
        plants.server_port(self.cloud)
        self.db.sql("UPDATE ports SET status = 'DOWN'")
        self.db.sql(
            "UPDATE standardattributes SET updated_at = '2020-01-01 00:00:00'"
        )
        path = self.cloud.dir / 'report.html'
        demo_report.write(self.cloud, path)
        page = test_page.Page(path)
        self.assertIn('5 open findings', page.text('verdict'))
        self.assertRegex(page.rows('subnets')[0], ' 3 5 245$')
        self.assertIn('Repaired: 2', page.text('repairs'))
        self.assertRegex(page.rows('idle')[0], '^compute:nova 1 0 ')
        self.assertNotIn('Left out', page.text('skipped'))
        for kind, name in (('subnet', 'report'), ('host', None)):
            (group,) = self.cli.json('check', '--group-by', kind)
            self.assertEqual((name, 5), (group['name'], group['findings']))

    def test_the_doctor_finds_only_that_nothing_scans(self):
        result = self.cli.run('doctor', '--timeout=120', '-f', 'json')
        answers = {line['topic']: line['answer'] for line in result.json}
        self.assertEqual('yes', answers['guards'], result)
        self.assertEqual('yes', answers['plugin-config'], result)
        self.assertEqual('yes', answers['neutron-credentials'], result)
        self.assert_error(1, '', result)
        self.cli.json('scan')
        self.assert_error(0, '', self.cli.run('doctor', '--timeout=120'))


class UpgradeCheckTest(base.TestCase):
    def test_it_warns_beside_neutrons_checks_without_our_tables(self):
        cloud = base.guarded()
        base.empty(cloud.db)
        self.addCleanup(base.empty, cloud.db)
        plants.ipam_leaked_address(cloud)
        arguments = cli.Cli(cloud).argv('upgrade', 'check', '--json')[1:]
        done = subprocess.run(
            [process.program('neutron-status'), *arguments],
            capture_output=True,
            text=True,
            env=process.environment(),
        )
        self.assertEqual(1, done.returncode, done)
        checks = json.loads(done.stdout.splitlines()[-1])['checks']
        (ours,) = (c for c in checks if c['check'] == 'Consistency findings')
        self.assertEqual(1, ours['result'])
        self.assertIn('1 ipam-leaked-address', ours['details'])
        self.assertGreater(len(checks), 1)
