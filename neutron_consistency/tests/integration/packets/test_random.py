"""On seeded random damage, real packets judge diagnose.

STEPS is the number of harms to try, and SEEDS the seed of the first.
"""

import collections
from concurrent import futures
import os
import random
from typing import NamedTuple

from neutron_consistency.tests.integration.packets import base
from neutron_consistency.tests.integration.packets import harm
from neutron_consistency.tests.integration.packets import sample
from neutron_consistency.tests.servers.packet_base import FAR
from neutron_consistency.tests.servers.packet_base import OUTSIDE
from neutron_consistency.tests.servers.packet_cloud import COMPUTE
from neutron_consistency.tests.servers.packet_cloud import GATEWAY

_EACH_WAY, _MOST_FIXES = 4, 4


class Probe(NamedTuple):
    sender: str
    address: str
    port: int
    receiver: str

    def words(self, dice):
        """One of the ways to ask about it."""
        packet = '--protocol=tcp', f'--port={self.port}'
        if self.sender == OUTSIDE:
            return self.address, f'--from={FAR}', *packet
        ways = [('port', self.sender, f'--to={self.address}')]
        if self.address.startswith('203.'):
            ways.append((self.address, f'--from={self.sender}'))
        elif self.receiver != OUTSIDE and self.address != sample.VIP:
            ways.append(('port', self.receiver, f'--from={self.sender}'))
            ways.append(('port', self.sender, f'--to={self.receiver}'))
        return *dice.choice(ways), *packet


# These pass in the healthy cloud.
OPEN = [
    Probe(OUTSIDE, '203.0.113.11', 80, 'web1'),
    Probe(OUTSIDE, '203.0.113.21', 80, 'app1'),
    Probe(OUTSIDE, '203.0.113.100', 80, 'web2'),
    Probe(OUTSIDE, '203.0.113.30', 2222, 'db1'),
    *(
        Probe(each, FAR, 80, OUTSIDE)
        for each in ('web1', 'web2', 'db1', 'app1')
    ),
    Probe('web1', '10.0.1.12', 80, 'web2'),
    Probe('web2', '10.0.1.11', 80, 'web1'),
    Probe('web1', '10.0.2.11', 3306, 'db1'),
    Probe('web2', '10.0.2.11', 3306, 'db1'),
    Probe('db1', '10.0.1.11', 80, 'web1'),
    Probe('db1', '10.0.1.12', 80, 'web2'),
    Probe('db1', sample.VIP, 80, 'web2'),
    Probe('db1', '203.0.113.21', 80, 'app1'),
    Probe('app1', '203.0.113.11', 80, 'web1'),
    Probe('db1', '203.0.113.11', 80, 'web1'),
]


def _harm(dice, has_ovn):
    """Return a harm and its arguments."""
    server = dice.choice(['web1', 'web2', 'db1', 'app1'])
    router = dice.choice(['red-router', 'red-router', 'blue-router'])
    rules = [
        {
            'protocol': 'tcp',
            'port': dice.choice([None, 80, 3306]),
            'direction': dice.choice(['ingress', 'egress']),
            'remote_ip_prefix': dice.choice(
                [None, '10.0.0.0/16', f'{FAR}/32']
            ),
        }
        for _ in range(dice.randint(0, 4))
    ]
    rules = list({str(rule): rule for rule in rules}.values())
    of_both = [
        (harm.disabled, 'port', server),
        (harm.disabled, 'router', router),
        (harm.disabled_interface, dice.choice(['front', 'back', 'blue'])),
        (harm.in_new_group, server, True, *rules),
        (harm.in_new_group, server, True, *rules),
        (harm.in_new_group, server, False, *rules),
        (harm.no_snat, router),
        (harm.route_to_nowhere,),
        (harm.disassociated, '203.0.113.21'),
        (harm.unplugged, server),
    ]
    of_ovn = [
        (harm.disabled_row, server),
        (
            harm.outside_group,
            *dice.choice([('web1', 'web'), ('db1', 'db')]),
        ),
        (harm.lost_default_route, router),
        (harm.unclaimed_vip,),
        (harm.no_mapping, dice.choice([GATEWAY, GATEWAY, COMPUTE])),
        (harm.dead_host, dice.choice([GATEWAY, COMPUTE])),
    ]
    return dice.choice(of_both + of_ovn * has_ovn)


class RandomTest(base.TestCase):
    has_ovn, probes = True, OPEN

    def test_each_verdict_is_true_and_each_fix_works(self):
        self.counts, self.wrong = collections.Counter(), []
        first = int(os.getenv('SEEDS') or 0)
        for seed in range(first, first + int(os.getenv('STEPS') or 6)):
            self.round(seed)
        print(dict(self.counts))  # for docs/figures.md
        self.assertEqual([], self.wrong)
        for outcome in 'live', 'dead', 'fixed':
            self.assertTrue(self.counts[outcome], self.counts)
        verdicts = self.counts['live'] + self.counts['dead']
        self.assertLessEqual(self.counts['unknown'], verdicts / 20)

    def round(self, seed):
        dice = random.Random(seed)
        do_harm, *arguments = _harm(dice, self.has_ovn)
        self.case = seed, do_harm.__name__, arguments
        with harm.taking_fixes_back(self.cloud), do_harm(
            self.cloud, *arguments
        ):
            self.cloud.settle()
            passing = self.passing(self.probes)
            dead = [probe for probe in self.probes if probe not in passing]
            number = max(1, min(_EACH_WAY, len(dead), len(passing)))
            fixable = []
            for probes in passing, dead:
                for probe in dice.sample(probes, min(number, len(probes))):
                    words = probe.words(dice)
                    if self.compare(probe, words, probes is passing):
                        fixable.append((probe, words))
            if fixable:
                self.cure(*fixable[0])
        self.recover()

    def passing(self, probes):
        """A guest that gets no lease counts as dead: it soon will be."""
        c = self.cloud

        def passes(probe):
            # The first packet may be lost while a router resolves an address.
            return any(
                c.answer(*probe[:3]) == probe.receiver for _ in range(2)
            )

        with futures.ThreadPoolExecutor(len(probes) + len(c.servers)) as pool:
            leases = pool.map(c.renew, c.servers)
            answers = pool.map(passes, probes)
            up = {OUTSIDE, *(s for s, has in zip(c.servers, leases) if has)}
            return [
                probe
                for probe, answer in zip(probes, answers)
                if answer and {probe.sender, probe.receiver} <= up
            ]

    def troubles(self, words):
        """The steps that are not ok, with the broken ones first."""
        steps = self.diagnose(*words).values()
        others = (step for step in steps if step['state'] != 'ok')
        return sorted(others, key=lambda step: step['state'])

    def compare(self, probe, words, is_live):
        """Return whether the path is dead, and has a fix."""
        found = self.troubles(words)
        state = found[0]['state'] if found else 'ok'
        self.counts['live' if is_live else 'dead'] += 1
        self.counts['unknown'] += state == 'unknown'
        if state == 'unknown':
            print(self.case, words, is_live, found[0])
        if state == ('broken' if is_live else 'ok'):
            self.wrong.append((self.case, words, is_live, found[:1]))
        return not is_live and state == 'broken' and found[0]['command']

    def cure(self, probe, words):
        for _ in range(_MOST_FIXES):
            found = self.troubles(words)
            if not found or found[0]['state'] != 'broken':
                break
            if not found[0]['command']:
                self.counts['no fix for the rest'] += 1
                return
            self.cloud.sh(found[0]['command'])
            self.cloud.settle()
        self.cloud.announce_vip()
        if any(self.passing([probe]) for _ in range(3)):
            self.counts['fixed'] += 1
        else:
            self.wrong.append((self.case, words, 'not cured', found[:1]))


class AgentsTest(RandomTest):
    start = staticmethod(sample.with_agents)
    # With agents, no database says which port holds a virtual address.
    has_ovn = False
    probes = [p for p in OPEN if not p.address.endswith('.100')]

    def test_a_dead_agent_is_unknown_while_its_packets_pass(self):
        words = '203.0.113.11', f'--from={FAR}', *base.WEB
        self.assert_works(*words)
        for name, step in (
            ('l3', 'router'),
            ('openvswitch', 'port'),
            ('dhcp',) * 2,
        ):
            with harm.dead_agent(self.cloud, name):
                self.assertEqual(
                    self.probes[:1], self.passing(self.probes[:1])
                )
                self.assert_worst('unknown', step, 'is dead', *words)
