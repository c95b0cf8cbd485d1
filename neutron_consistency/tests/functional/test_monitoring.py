import pathlib
import re

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

RULES = venvs.ROOT / 'etc' / 'prometheus' / 'neutron-consistency.rules.yml'


def promtool(*arguments, **kwargs):
    return process.run(process.program('promtool'), *arguments, **kwargs)


class MonitoringTest(base.ReconcilerTestCase):
    def samples(self):
        document = self.cli.run('metrics').out
        promtool('check', 'metrics', input=document)
        pairs = re.findall(r'^neutron_consistency_(.*) (\d+)$', document, re.M)
        return {name: int(value) for name, value in pairs}

    def test_the_metrics_follow_the_reconciler(self):
        last_good_scan = 'last_good_scan_timestamp_seconds'
        self.assertEqual(0, self.samples()[last_good_scan])
        plants.ipam_leaked_address(self.cloud)
        plants.dhcp_stranded_port(self.cloud)
        self.cli.repair_now('--limit=1', codes=[4])
        self.assertEqual(1, self.samples()['brake_engaged'])

        no_credentials = {'consistency_neutron': {'auth_type': ''}}
        cli.InProcess(self.cloud, no_credentials).repair_now(codes=[1])
        samples = self.samples()
        (now,) = self.db.column('SELECT UNIX_TIMESTAMP()')
        self.assertLess(abs(now - samples.pop(last_good_scan)), 600)
        self.assertEqual(
            {
                'findings{check="dhcp-stranded-port",state="new"}': 1,
                'repair_failures_total{check="dhcp-stranded-port"}': 1,
                'repairs_total{check="ipam-leaked-address"}': 1,
            },
            {
                k: v
                for k, v in samples.items()
                if v and not k.startswith('host')
            },
        )

    def test_a_hosts_name_stays_a_label(self):
        self.db.insert(
            'consistency_hosts',
            host='a"b\\\nc',
            version='0',
            guards='',
            last_seen_at='2026-01-01',
        )
        self.addCleanup(
            self.db.sql, "DELETE FROM consistency_hosts WHERE version = '0'"
        )
        self.assertIn(r'host="a\"b\\\nc"', ' '.join(self.samples()))

    def test_the_file_is_replaced_whole(self):
        path = self.cloud.dir / 'metrics.prom'
        self.assertEqual(0, self.cli.run('metrics', '--output', path).code)
        self.assertEqual(self.cli.run('metrics').out, path.read_text())
        result = self.cli.run('metrics', '--output', path / 'below')
        self.assert_error(1, 'Cannot write', result)

    def test_the_alerts_fire_on_metrics_that_exist(self):
        promtool('check', 'rules', RULES)
        promtool(
            'test', 'rules', pathlib.Path(__file__).with_name('alerts.yml')
        )
        used = set(re.findall(r'neutron_consistency_(\w+)', RULES.read_text()))
        self.assertLessEqual(
            used, {name.split('{')[0] for name in self.samples()}
        )
