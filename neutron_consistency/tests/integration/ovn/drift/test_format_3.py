"""We undo the repairs that format 3 asked of Neutron's maintenance task.

That release's own code writes each entry, and the test plays the task.
"""

from neutron_consistency.tests.integration.ovn.drift import small
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import earlier_release
from neutron_consistency.tests.servers import shared


@shared.once
def _release():
    return earlier_release.Release(earlier_release.FORMAT_3)


class ByTheTaskTest(small.TestCase):
    def setUp(self):
        super().setUp()
        self.old = cli.Cli(self.cloud, self.config, _release().env)

    def rebuilt(self, damage, by_the_task):
        """Return the id of a finding whose repair is done."""
        self.nb(damage)
        self.damaged = self.tools.rows()
        id = self.old.findings('--check=ovn-*')[-1]['id']
        self.assert_outcomes(['pending'], self.old.repair_now(id))
        self.nb(by_the_task)
        return id

    def test_undo_takes_back_what_the_task_wrote_over(self):
        id = self.rebuilt(
            'lsp-set-port-security {port}',
            "lsp-set-port-security {port} '{mac_port} 10.0.0.5'\n"
            'set Logical_Switch_Port {port} n:revision_number=0',
        )
        result = self.cli.run('undo', id)
        self.assertEqual(0, result.code, result)
        self.assertEqual(self.damaged, self.tools.rows())

    def test_what_the_task_never_did_is_repaired_at_once(self):
        id = self.rebuilt('lsp-del {port}', 'show')
        self.assert_outcomes(['repaired'], self.cli.repair_now(id))
        outcomes = {entry['outcome'] for entry in self.cli.json('history')}
        self.assertEqual({'done'}, outcomes)
        result = self.cli.run('undo', id)
        self.assertEqual(0, result.code, result)
        self.assertEqual(self.damaged, self.tools.rows())

    def test_a_row_that_the_release_wrote_itself_is_taken_back(self):
        self.nb('lr-route-del neutron-{router}')
        damaged = self.tools.rows()
        (step,) = self.old.repair_now('--approve-all', '--check=ovn-*')
        self.assertEqual('repaired', step['outcome'])
        result = self.cli.run('undo', '--run', step['run_id'])
        self.assertEqual(0, result.code, result)
        self.assertEqual(damaged, self.tools.rows())

    def test_undo_leaves_a_port_that_is_up(self):
        id = self.rebuilt(
            'lsp-del {port}',
            'lsp-add neutron-{net} {port}\n'
            'set Logical_Switch_Port {port} up=true',
        )
        self.assert_error(1, 'cut off its server', self.cli.run('undo', id))
        self.nb('set Logical_Switch_Port {port} type=external')
        self.assert_error(1, 'cut off its server', self.cli.run('undo', id))
        self.nb('set Logical_Switch_Port {port} type=router up=false')
        self.assert_error(1, "router's interface", self.cli.run('undo', id))
        self.nb("lsp-set-type {port} ''")
        self.assertEqual(0, self.cli.run('undo', id).code)
        self.assertIn(id, [f['id'] for f in self.findings()])

    def test_undo_leaves_a_floating_ip_that_has_moved(self):
        id = self.rebuilt(
            'lr-nat-del neutron-{router} dnat_and_snat',
            '--id=@n create NAT type=dnat_and_snat external_ip=172.20.0.5 '
            'logical_ip=10.0.0.6 n:fip_id={fip} n:fip_port_id={other} -- '
            'add Logical_Router neutron-{router} nat @n',
        )
        self.assert_error(1, 'a later request', self.cli.run('undo', id))

    def test_undo_leaves_the_dhcp_options_of_later_requests(self):
        self.sql("UPDATE subnets SET enable_dhcp = 1 WHERE id = '{sub}'")
        options = 'create DHCP_Options external_ids:subnet_id={sub} '
        options += 'n:revision_number=1 '
        (found,) = (
            f for f in self.old.findings() if 'no lease' in f['detail']
        )
        id = found['id']
        self.assert_outcomes(['pending'], self.old.repair_now(id))
        self.nb(options + '\n' + options + 'external_ids:port_id={port}')
        self.assert_error(1, 'a later request', self.cli.run('undo', id))
        self.sql('UPDATE standardattributes SET revision_number = 9')
        self.assert_error(1, 'has changed', self.cli.run('undo', id))

    def test_undo_leaves_a_group_that_has_rows_of_others(self):
        id = self.rebuilt(
            'pg-del {pg_group}',
            'pg-add {pg_group}\n'
            'set Port_Group {pg_group} n:security_group_id={group}\n'
            'acl-add {pg_group} to-lport 2000 udp allow',
        )
        before = self.tools.rows()
        self.assert_error(1, 'did not build', self.cli.run('undo', id))
        self.assertEqual(before, self.tools.rows())

    def test_undo_takes_only_neutrons_new_rows_from_a_router(self):
        snat = 'lr-nat-add neutron-{router} snat 172.20.0.2 '
        id = self.rebuilt(
            'lr-nat-del neutron-{router} snat', snat + '10.0.0.0/24'
        )
        self.nb(snat + '10.70.0.0/16')
        self.assertEqual(0, self.cli.run('undo', id).code)
        left = self.tools.nb('--bare', '--columns=logical_ip', 'list', 'NAT')
        self.assertEqual({'10.0.0.5', '10.70.0.0/16'}, set(left.split()))
