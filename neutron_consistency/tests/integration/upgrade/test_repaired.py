"""Once all is repaired, the real upgrade passes and keeps what is alive."""

import json
import subprocess
from unittest import mock

from oslo_config import cfg
import testscenarios

from neutron_consistency import upgrade_check
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.functional import snapshot
from neutron_consistency.tests.integration.upgrade import base
from neutron_consistency.tests.integration.upgrade import newest
from neutron_consistency.tests.integration.upgrade import world
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.neutron import PROJECT

load_tests = testscenarios.load_tests_apply_scenarios

ALIVE = {
    'networks': 'id name',
    'subnets': 'id cidr',
    'ports': 'id mac_address device_id',
    'ipallocations': 'port_id ip_address',
    'routers': 'id gw_port_id',
    'floatingips': 'id floating_ip_address',
    'networksegments': 'id network_id segmentation_id',
    'ml2_vlan_allocations': 'physical_network vlan_id allocated',
    'ml2_port_bindings': 'port_id host status vif_type',
    'ml2_port_binding_levels': 'port_id segment_id',
    'ha_router_networks': 'project_id network_id',
    'ha_router_agent_port_bindings': 'port_id router_id',
    'securitygroupportbindings': 'port_id security_group_id',
    'portforwardings': 'id floatingip_id',
    'tags': 'standard_attr_id tag',
}


class RepairedTest(base.TestCase):
    scenarios = [(kind, {'kind': kind}) for kind in base.SERVERS]

    def test_the_upgrade_passes(self):
        self.cloud = self.start(self.db, plugins=world.PLUGINS)
        if self.kind == 'mariadb':
            self.forward_a_port()
        self.assertEqual([], self.cli.findings())
        alive = self.alive()
        cases = base.cases_on(self.kind).values()

        self.plant([case for case in cases if not case.after])
        self.assert_status_names(self.planted)
        for case in self.planted:
            if case.steps:
                self.db.sql(case.steps)
        answers = self.answers(self.cloud)
        self.mend(lambda: self.assertEqual(answers, self.answers(self.cloud)))
        self.cloud.process.stop()
        # Some tables come later, so the upgrade pauses there.
        for case in (case for case in cases if case.after):
            self.upgrade_to(case.after)
            self.plant([case])
            self.mend()

        self.upgrade_all_the_way()
        self.assertEqual(alive, self.alive())
        self.assertEqual([], self.blockers())
        self.assert_undo_is_too_late()
        if self.kind == 'mariadb':
            new = self.useFixture(newest.Neutron(self.db, world.PLUGINS))
            self.assertEqual(answers, self.answers(new))
            port = new.show('port', self.world.server_port)
            self.assertEqual(
                [(1,)],
                self.db.sql(
                    'SELECT trusted FROM porttrusted WHERE port_id = %s',
                    port['id'],
                ),
            )

    def forward_a_port(self):
        port = self.cloud.show('port', self.world.server_port)
        forwarding = {
            'protocol': 'tcp',
            'external_port': 80,
            'internal_port': 8080,
            'internal_port_id': port['id'],
            'internal_ip_address': port['fixed_ips'][0]['ip_address'],
            'project_id': PROJECT,
        }
        path = f'floatingips/{self.world.floating_id}/port_forwardings'
        self.cloud.expect(201, 'POST', path, {'port_forwarding': forwarding})

    def plant(self, cases):
        self.planted = cases
        for case in cases:
            case.plant(self.world, self.db)
        self.assertCountEqual(
            [case.check for case in cases],
            [finding['check'] for finding in self.blockers()],
        )

    def mend(self, verify=lambda: None):
        """Repair, undo, and repair again."""
        findings = self.blockers()
        ids = [finding['id'] for finding in findings]
        broken = snapshot.of_neutron(self.db, snapshot.VOLATILE)
        for undo in (True, False):
            rows = self.cli.repair_now(*ids)
            self.assert_outcomes(['repaired'] * len(ids), rows)
            self.assertEqual([], self.blockers())
            verify()
            if undo:
                for id in ids:
                    result = self.cli.run('undo', id)
                    self.assertEqual(0, result.code, result)
                self.assertEqual(findings, self.blockers())
                self.assertEqual(
                    broken, snapshot.of_neutron(self.db, snapshot.VOLATILE)
                )
                verify()

    def alive(self):
        return {
            table: sorted(
                self.db.sql(
                    f'SELECT {",".join(columns.split())} FROM {table}'
                ),
                key=str,
            )
            for table, columns in ALIVE.items()
        }

    def answers(self, cloud):
        """What a user sees."""
        seen = {'quota': cloud.show('quota', PROJECT)['port']}
        for kind, fields in (
            ('networks', 'id subnets'),
            ('ports', 'id fixed_ips tags security_groups binding:host_id'),
            ('routers', 'id ha'),
            ('floatingips', 'id floating_ip_address router_id'),
        ):
            query = '&'.join(f'fields={name}' for name in fields.split())
            listed = cloud.expect(200, 'GET', f'{kind}?{query}')[kind]
            seen[kind] = {each['id']: each for each in listed}
        return seen

    def status(self):
        """The details of our two rows in `neutron-status upgrade check`."""
        files = self.cli.argv()[1:]
        if self.kind == 'postgresql':
            # There, one of Neutron's own checks ends the command.
            conf = cfg.ConfigOpts()
            conf(files)
            with mock.patch.object(cfg, 'CONF', conf):
                checks = upgrade_check.Checks().get_checks()
                return [check(None).details for _, check in checks]
        done = subprocess.run(
            [
                process.program('neutron-status'),
                *files,
                'upgrade',
                'check',
                '--json',
            ],
            capture_output=True,
            text=True,
            env=process.environment(),
        )
        checks = json.loads(done.stdout.splitlines()[-1])['checks']
        return [c['details'] for c in checks if 'Consistency' in c['check']]

    def assert_status_names(self, cases):
        first, second = self.status()
        for case in cases:
            self.assertRegex(
                first,
                f'{case.check} would stop the upgrade to Neutron '
                f'[0-9 or]*{case.stops.release}',
            )
        self.assertEqual(
            self.kind == 'postgresql',
            f'{migrations.MYSQL_ONLY.release} fails' in first,
        )
        self.assertNotIn('upgrade-', second)

    def assert_undo_is_too_late(self):
        history = self.cli.json('history')
        for id, check in {(e['finding_id'], e['check']) for e in history}:
            # A second binding is allowed again.
            if check != 'upgrade-trusted-bindings':
                self.assert_error(
                    1, 'upgraded since', self.cli.run('undo', id)
                )
