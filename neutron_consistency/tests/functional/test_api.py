import socket

import neutron_consistency
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants

PATH = 'consistency-findings'


class ApiTestCase(base.ReconcilerTestCase):
    def listed(self, query=''):
        body = self.cloud.expect(200, 'GET', f'{PATH}?{query}')
        return body['consistency_findings']

    def stored(self, plant):
        fields = plant(self.cloud).fields
        self.cli.json('scan')
        (finding,) = self.listed()
        return finding['id'], fields

    def put(self, id, **body):
        return self.cloud.api(
            'PUT', f'{PATH}/{id}', {'consistency_finding': body}
        )


class ListTest(ApiTestCase):
    def setUp(self):
        super().setUp()
        _, self.subnet = self.cloud.network()
        plants.leak(
            self.cloud, self.subnet, '10.0.0.7', '10.0.0.8', '10.0.0.9'
        )
        plants.segment_leaked_id(self.cloud)  # all of its place is null
        self.cli.json('scan')

    def test_it_shows_what_the_command_line_shows(self):
        for finding in self.cli.findings():
            body = self.cloud.expect(200, 'GET', f'{PATH}/{finding["id"]}')
            shown = body['consistency_finding']
            self.assertEqual(finding, {key: shown[key] for key in finding})
        for unknown in ('0' * 16, 'nonsense'):
            self.cloud.expect(404, 'GET', f'{PATH}/{unknown}')

    def test_filters_and_fields(self):
        self.assertEqual(
            [{'ip_address': '10.0.0.9'}, {'ip_address': '10.0.0.7'}],
            self.listed(
                'check=ipam-leaked-address&ip_address=10.0.0.7&'
                'ip_address=10.0.0.9&fields=ip_address&'
                'sort_key=ip_address&sort_dir=desc'
            ),
        )
        self.assertEqual(3, len(self.listed(f'project_id={"a" * 32}')))
        self.assertEqual([], self.listed('check=%27%20OR%201%F0%9F%99%82'))
        self.cloud.expect(400, 'GET', f'{PATH}?colour=red')

    def test_pages_cover_everything_once_in_both_directions(self):
        for order in (
            'ip_address&sort_dir=desc',
            'first_seen_at&sort_dir=asc',
        ):
            query = f'sort_key={order}'
            whole, paged = self.listed(query), self.listed(f'{query}&limit=1')
            while len(paged) <= len(whole):
                page = self.listed(f'{query}&limit=1&marker={paged[-1]["id"]}')
                if not page:
                    break
                paged += page
            self.assertEqual((4, whole), (len(paged), paged))
            back = f'{query}&limit=2&page_reverse=true&marker={whole[3]["id"]}'
            self.assertEqual(whole[1:3], self.listed(back))

    def test_what_is_open_to_all_comes_first(self):
        *others, last = (each['id'] for each in self.listed())
        self.cloud.db.sql(
            "UPDATE consistency_findings SET check_name = 'ovn-unfiltered' "
            'WHERE id = %s',
            last,
        )
        for query, ids in (
            ('', [last, *others]),
            (f'limit=2&marker={last}', others[:2]),
            (f'limit=1&marker={others[0]}&page_reverse=true', [last]),
        ):
            self.assertEqual(ids, [each['id'] for each in self.listed(query)])

    def test_the_resource_and_the_brake(self):
        self.cli.repair_now(
            '--limit=1', '--check=ipam-leaked-address', codes=[4]
        )
        self.assertEqual(
            [{'resource_id': self.subnet, 'braked': True}] * 3,
            self.listed(
                'resource_type=subnet&fields=resource_id&fields=braked'
            ),
        )
        self.assertFalse(self.listed('check=segment-leaked-id')[0]['braked'])

    def test_a_subnets_delete_closes_its_findings(self):
        self.assertEqual(204, self.cloud.delete('subnet', self.subnet))
        self.assertEqual(
            ['segment-leaked-id'], [f['check'] for f in self.listed()]
        )

    def test_so_does_its_networks_delete(self):
        network_id = self.cloud.show('subnet', self.subnet)['network_id']
        self.cloud.subnet(network_id, '10.9.0.0/24')
        self.assertEqual(204, self.cloud.delete('network', network_id))
        self.assertEqual(
            ['segment-leaked-id'], [f['check'] for f in self.listed()]
        )

    def test_status(self):
        status = self.cloud.expect(200, 'GET', 'consistency-status')
        status = status['consistency_status']
        self.assertEqual(self.cli.json('status'), status)
        new = {c['check']: c['findings']['new'] for c in status['checks']}
        self.assertEqual(3, new['ipam-leaked-address'])
        self.assertIsNotNone(status['last_good_scan_at'])
        (host,) = status['hosts']
        self.assertEqual(
            (socket.gethostname(), neutron_consistency.__version__),
            (host['host'], host['version']),
        )
        self.assertIn('fence', host['guards'])

    def test_nothing_can_be_created_or_deleted(self):
        id = self.listed()[0]['id']
        self.cloud.expect(405, 'DELETE', f'{PATH}/{id}')
        self.cloud.expect(405, 'PUT', 'consistency-status', {})
        self.cloud.expect(405, 'PUT', PATH, {'consistency_finding': {}})
        self.cloud.expect(405, 'DELETE', PATH)
        created = self.cloud.api('POST', PATH, {'consistency_finding': {}})
        self.assertIn(created.status, (400, 405))


class DecisionTest(ApiTestCase):
    def scan(self):
        return self.with_options(grace_period=0).json('scan')

    def test_an_approval_only_marks_and_the_next_pass_acts(self):
        id, fields = self.stored(plants.port_missing_agent)
        answer = self.put(id, state='approved', reason='host is gone').body
        self.assertEqual(
            'host is gone', answer['consistency_finding']['reason']
        )
        self.assertIsNotNone(self.cloud.show('port', fields['port_id']))
        self.assert_outcomes(['waiting'], self.cli.json('scan'))
        self.assert_outcomes(['repaired'], self.scan())
        self.assertIsNone(self.cloud.show('port', fields['port_id']))
        events = [entry['event'] for entry in self.cli.json('history')]
        self.assertEqual(['approved', 'repair'], events)

    def test_an_approval_lapses_when_the_port_changes(self):
        id, fields = self.stored(plants.port_missing_agent)
        self.put(id, state='approved', reason='host is gone')
        self.cloud.update('port', fields['port_id'], name='in use after all')
        self.assert_outcomes(['needs-approval'], self.scan())
        self.assertIsNone(self.listed()[0]['reason'])

    def test_a_dismissal_outlasts_a_change_of_the_port(self):
        id, fields = self.stored(plants.dhcp_stranded_port)
        self.put(id, state='dismissed', reason='ours')
        self.cloud.update('port', fields['port_id'], name='renamed')
        self.assertEqual([], self.cli.repair_now(codes=[0]))
        self.assertEqual('dismissed', self.listed()[0]['state'])

    def test_an_approval_after_a_dismissal_waits_anew(self):
        id, fields = self.stored(plants.dhcp_stranded_port)
        self.put(id, state='dismissed', reason='ours')
        self.db.sql(
            "UPDATE consistency_findings SET first_seen_at = '2020-01-01'"
        )
        self.cloud.update('port', fields['port_id'], name='renamed')
        self.cli.json('scan')
        self.put(id, state='approved', reason='not ours after all')
        self.assert_outcomes(['waiting'], self.cli.json('scan'))

    def test_nothing_else_is_accepted(self):
        id, _ = self.stored(plants.dhcp_missing_port)
        for body in (
            {'state': 'dismissed'},
            {'state': 'dismissed', 'reason': ' '},
            {'reason': 'why'},
            {'state': 'new', 'reason': 'why'},
            {'state': 'dismissed', 'reason': 'why', 'repair': 'safe'},
            {'state': 'approved', 'reason': 'it has no repair'},
        ):
            self.assertEqual(400, self.put(id, **body).status, body)
        self.assertEqual('new', self.listed()[0]['state'])
