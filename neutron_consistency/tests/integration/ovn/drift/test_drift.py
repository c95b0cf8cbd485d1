"""Real Neutron and real OVN. Each test leaves the cloud healthy."""

import testtools

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import damage
from neutron_consistency.tests.integration.ovn.drift import features
from neutron_consistency.tests.integration.ovn.drift import restore
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema


class DriftTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = cloud.started()
        self.cli, self.tools = self.cloud.cli, self.cloud.tools

    def found(self):
        return {(f['check'], f['resource_id']) for f in self.cli.findings()}

    def assert_found(self, expected, find):
        self.cloud.age()
        found = find()
        unexpected = str(found - expected)
        details = [
            f['detail']
            for f in self.cli.findings()
            if f['resource_id'] in unexpected
        ]
        self.assertEqual((set(), []), (expected - found, details))

    def assert_healthy(self):
        self.assertEqual([], [f['detail'] for f in self.cli.findings()])

    def repairs(self):
        """The findings of OVN that have been repaired, in that order."""
        return self.cloud.db.column(
            'SELECT finding_id FROM consistency_journal '
            "WHERE event = 'repair' AND outcome = 'done' "
            "AND check_name LIKE 'ovn-%' ORDER BY created_at"
        )

    def assert_rows(self, before):
        after = self.tools.meaning()
        lacking = [f'- {line}' for line in before if line not in after]
        extra = [f'+ {line}' for line in after if line not in before]
        self.assertEqual([], lacking + extra)
        self.assertEqual(len(before), len(after), 'a row is there twice')

    def assert_mended(self, before):
        self.cloud.repair_all()
        self.cloud.settle()
        self.assert_healthy()
        self.assert_rows(before)
        outcomes = {entry['outcome'] for entry in self.cli.json('history')}
        self.assertNotIn('pending', outcomes)

    def test_a_healthy_cloud_has_no_finding(self):
        used = features.build(self.cloud)
        if int(schema.VERSION.split('.')[0]) >= 24:
            self.assertEqual(7, len(used), used)
        self.cloud.settle()
        self.assert_healthy()

    def test_each_kind_of_damage_is_found_and_mended(self):
        c = self.cloud
        cases = damage.plant(c)
        for case in cases:
            next(case)
        # After a late event, the task would rebuild a lost port unasked.
        c.wait_for_interfaces()
        c.settle()
        before = self.tools.meaning()
        expected = {finding for case in cases for finding in next(case)}
        self.assert_found(expected, self.found)
        self.assertEqual(damage.OPEN, self.cli.findings()[0]['check'])
        damaged, earlier = self.tools.meaning(), len(self.repairs())
        self.assert_mended(before)

        for id in reversed(self.repairs()[earlier:]):
            result = self.cli.run('undo', id)
            self.assertEqual(0, result.code, result)
        self.assert_rows(damaged)
        self.assert_found({f for f in expected if 'ovn' in f[0]}, self.found)
        self.assert_mended(before)

    def test_after_a_restore_packets_go_where_they_went_before(self):
        c, day = self.cloud, restore.Day(self.cloud)
        c.settle()
        backup = c.ovn.backup()
        changed = day.work()
        c.settle()
        verdicts = day.verdicts()
        self.assertEqual({True, False}, set(map(bool, verdicts.values())))
        before = self.tools.meaning()

        c.ovn.restore(backup)
        self.assertNotEqual(verdicts, day.verdicts())
        self.assert_found(changed, lambda: {id for _, id in self.found()})
        self.assert_mended(before)
        self.assertEqual(verdicts, day.verdicts())

    @testtools.skipIf(schema.RELEASE < (18,), 'it has no address groups')
    def test_a_rule_is_a_finding_if_it_lets_a_stranger_in(self):
        c, t = self.cloud, self.cloud.tenant()
        stranger = c.create('port', network_id=t.network)
        group = c.post('address_group', addresses=['10.3.0.1/32'])
        rule = c.rule(t.group, 443, remote_address_group_id=group)
        self.addCleanup(
            c.expect, 204, 'DELETE', f'security-group-rules/{rule}'
        )
        c.settle()
        ends = stranger, t.server
        source, target = (p['fixed_ips'][0]['ip_address'] for p in ends)
        passes = c.tools.trace(
            t.network,
            f'inport == "{stranger["id"]}" && ip.ttl == 64 && '
            f'eth.src == {stranger["mac_address"]} && '
            f'eth.dst == {t.server["mac_address"]} && '
            f'ip4.src == {source} && ip4.dst == {target} && tcp.dst == 443',
        )
        self.assertEqual(not cloud.HAS_ADDRESS_SETS, bool(passes))
        expected = {(damage.OPEN, t.group)} if passes else set()
        self.assertEqual(expected, self.found())

    def test_a_restore_of_neutron_cuts_off_no_running_server(self):
        c = self.cloud
        c.settle()
        backup = c.tables()
        t = c.tenant()
        # Neutron 18 changes its NAT row whenever OVN restarts under the port.
        self.addCleanup(
            c.expect, 204, 'DELETE', f'floatingips/{t.floating_ip}'
        )
        c.plug(t.port)
        c.wait_for_interfaces()
        c.settle()
        before = self.tools.meaning()
        with c.restored(backup):
            result = self.cli.run(
                'repair', '--apply', '--grace-period=0', *cloud.ALL
            )
            self.assertEqual(4, result.code, result)
            self.assertIn(
                "OVN is ahead of Neutron's tables",
                ' '.join(result.err.split()),
            )
            found = [
                f for f in self.cli.findings() if f['check'] == damage.LEFT
            ]
        self.assertEqual(before, self.tools.meaning())
        warned = {
            f['resource_id'] for f in found if 'Warning: ' in f['detail']
        }
        self.assertEqual(
            set(), {t.network, t.subnet, t.router, t.group} - warned
        )

    def test_a_virtual_port_gets_its_parent_back(self):
        c = self.cloud
        case = damage.virtual_port_without_its_parent(c, c.tenant())
        next(case)
        c.settle()
        healthy = self.tools.meaning()
        self.assert_found(set(next(case)), self.found)
        self.assert_mended(healthy)

    def test_a_rule_that_is_made_again_at_the_last_moment_keeps_its_acl(self):
        c, t = self.cloud, self.cloud.tenant()
        c.forget('securitygrouprules', c.rule(t.group, 3306))
        c.settle()
        write = ovsdb.Database.write

        def late(database, operations):
            self.patch(ovsdb.Database, 'write', write)
            c.rule(t.group, 3306)
            write(database, operations)

        self.patch(ovsdb.Database, 'write', late)
        self.cli.repair_now(*cloud.ALL)
        self.assertIn('3306', self.tools.nb('acl-list', t.port_group))
        c.settle()
        self.assert_healthy()

    def test_a_port_whose_event_was_lost_becomes_active(self):
        c = self.cloud
        bound = {'binding:host_id': cloud.GATEWAY_NODE}
        id = c.create('port', network_id=c.network()[0], **bound)['id']
        self.tools.nb('--wait=sb', 'sync')
        self.tools.sb('lsp-bind', id, cloud.GATEWAY_NODE)
        self.tools.sb('set', 'Port_Binding', id, 'up=true')

        def is_active():
            return c.show('port', id)['status'] == 'ACTIVE'

        process.wait_until(is_active, 'the port', pause=0.5)
        c.settle()
        c.db.sql("UPDATE ports SET status = 'DOWN' WHERE id = %s", id)
        self.assertEqual({('ovn-port-down', id)}, self.found())
        (step,) = self.cli.repair_now(*cloud.ALL)
        self.assertEqual('repaired', step['outcome'], step)
        self.assertTrue(is_active())
