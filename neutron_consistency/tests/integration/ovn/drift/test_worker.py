import testtools

from neutron_consistency.tests.integration.ovn import clouds
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import process

PATH = 'consistency-findings'


class WorkerTest(testtools.TestCase):
    def test_it_closes_an_open_port_once_that_is_approved(self):
        cloud = clouds.guarded()
        if neutron.IS_WSGI:
            self.addCleanup(cloud.run_service('neutron-periodic-workers').stop)
        tools = northbound.Tools(cloud.ovn)
        id = cloud.create('port', network_id=cloud.network()[0])['id']
        (row,) = tools.find('Logical_Switch_Port', f'name={id}')
        group = ('Port_Group', 'neutron_pg_drop', 'ports')
        tools.nb('remove', *group, row)

        def stored():
            body = cloud.expect(200, 'GET', f'{PATH}?port_id={id}')
            return body['consistency_findings']

        def is_past_its_grace_period():
            return [f for f in stored() if f['state'] == 'confirmed']

        (found,) = process.wait_until(
            is_past_its_grace_period, 'scans', pause=1
        )
        self.assertEqual('ovn-unfiltered', found['check'])
        self.assertNotIn(row, tools.nb('get', *group))

        body = {'consistency_finding': {'state': 'approved', 'reason': 'open'}}
        cloud.expect(200, 'PUT', f'{PATH}/{found["id"]}', body)
        process.wait_until(lambda: not stored(), 'the repair', pause=1)
        self.assertIn(row, tools.nb('get', *group))
