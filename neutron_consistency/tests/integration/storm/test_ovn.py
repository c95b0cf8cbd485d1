"""Under OVN, while an operator approves each finding as soon as it shows."""

from concurrent import futures
import functools
import time

from oslo_utils import timeutils
import testtools

from neutron_consistency.tests.integration.ovn.drift import cloud as drift
from neutron_consistency.tests.integration.storm import audit
from neutron_consistency.tests.integration.storm import storm
from neutron_consistency.tests.integration.storm import test_storm
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import shared

TENANTS = 8


def _live_and_leave(c):
    """Every request is healthy. The storm's clients have no routers."""
    t = c.tenant()
    c.expect(204, 'DELETE', f'security-group-rules/{c.rule(t.group, 80)}')
    route = {'destination': '10.5.0.0/24', 'nexthop': f'{t.prefix}.9'}
    for routes in [route], []:
        c.update('router', t.router, routes=routes)
    c.update('subnet', t.subnet, dns_nameservers=['192.0.2.53'])
    c.update('port', t.port, security_groups=[], port_security_enabled=False)
    c.update('floatingip', t.floating_ip, port_id=None)
    path = f'routers/{t.router}/remove_router_interface'
    c.expect(200, 'PUT', path, {'subnet_id': t.subnet})
    for path in (
        f'floatingips/{t.floating_ip}',
        f'routers/{t.router}',
        f'ports/{t.port}',
        f'security-groups/{t.group}',
        f'networks/{t.network}',
    ):
        c.expect(204, 'DELETE', path)


class OvnStormTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = self.useFixture(
            drift.DriftCloud(
                shared.neutron_database(),
                workers=2,
                consistency=test_storm.EAGER_WORKER,
            )
        )
        self.cloud.run_periodic_workers()
        # Two first requests would race to make each of these.
        self.assertTrue(self.cloud.public)
        self.cloud.expect(200, 'GET', 'security-groups')
        self.cloud.post('security_group')
        self.passes = 0

    def repaired_during(self, *works):
        """Return the works' results, and the journal's entries about OVN."""
        command = cli.Cli(self.cloud)
        with futures.ThreadPoolExecutor(len(works)) as pool:
            jobs = [pool.submit(work) for work in works]
            while not all(job.done() for job in jobs):
                # It fails while the database is down.
                result = command.run('repair', '--apply', *drift.ALL)
                self.passes += result.code in (0, 3)
                time.sleep(1)
        self.assertGreater(self.passes, 10)
        journal = command.json('history')
        return [job.result() for job in jobs], [
            entry
            for entry in journal
            if entry['event'] == 'repair' and entry['check'].startswith('ovn-')
        ]

    def test_nothing_that_exists_is_repaired_among_healthy_requests(self):
        def work():
            for _ in range(TENANTS // 2):
                _live_and_leave(self.cloud)

        _, repairs = self.repaired_during(work, work)
        print(f'| OVN | passes: {self.passes} | repairs: {len(repairs)} |')
        # A slow delete can outlast both readings. We then remove a row
        # just before Neutron would.
        self.assertEqual(
            [], [e['detail'] for e in repairs if not _is_of_the_deleted(e)]
        )

    def test_no_healthy_port_is_repaired_and_the_rest_are(self):
        c = self.cloud
        (ledger,), repairs = self.repaired_during(storm.Storm(c).run)
        c.age()
        later = len(c.repair_all())
        c.settle()
        test_storm.report(
            'OVN', c, ledger, passes=self.passes, now=len(repairs), later=later
        )

        was_alive = functools.partial(_was_alive, ledger)
        self.assertEqual([], [e['detail'] for e in repairs if was_alive(e)])
        self.assertEqual([], [f['detail'] for f in c.cli.findings()])
        dirt = audit.dirt(c, ledger)
        self.assertEqual({kind: [] for kind in dirt}, dirt)
        for port_id, claim in ledger.live.items():
            in_ovn = c.tools.nb('lsp-get-addresses', port_id).split()[1:]
            if claim:
                self.assertEqual({ip for _, ip in claim.addresses}, {*in_ovn})


def _is_of_the_deleted(entry):
    words = ('is gone', 'has lost', 'no longer has')
    is_leftover = entry['check'] == 'ovn-leftover'
    return is_leftover and any(word in entry['detail'] for word in words)


def _was_alive(ledger, entry):
    """Whether it is about a port, at a time when its client was sure of it."""
    second = timeutils.parse_isotime(entry['time']).timestamp()
    return any(
        claim.port_id == entry['port_id']
        and claim.since < second < claim.until - 1
        for claim in ledger.claims
    )
