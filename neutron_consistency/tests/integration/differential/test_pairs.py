"""What a served request did outlives the clean-up of a refused one.

SEEDS=1,2,3 chooses the random pairs, and PAIRS=50 how many a seed gives.
"""

import json
import os
import random
import re

import testscenarios
import testtools

from neutron_consistency.tests.integration.differential import overtaking
from neutron_consistency.tests.integration.differential import pair
from neutron_consistency.tests.integration.refusals import cases
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import matrix as m
from neutron_consistency.tests.integration.refusals import world

load_tests = testscenarios.load_tests_apply_scenarios

SEEDS = os.getenv('SEEDS', '1').split(',')
PAIRS = int(os.getenv('PAIRS', '4'))

_ROUTES = m.routes('10.0.1.9')
_OTHER = m.via('other', '203.0.113.9')
_ADD = m.gateways('bare', 'add', _OTHER, m.via('public'))
_MOVE = m.gateway('plain', m.via('other'), routes=_ROUTES)
_BOTH_SUBNETS = [{'subnet_id': '$clash_subnet'}, {'subnet_id': '$new'}]
_PORTS = m.bulk(m.port('inner'), m.port('inner'))

# Each of these rivals relies on something that a clean-up would take back.
KNOWN = {
    'ovn-the same first gateway': (
        *(_ADD, 'create_port_precommit', 2),
        m.gateway('bare', _OTHER),
    ),
    'ovn-a further gateway': (
        *(_ADD, 'create_port_precommit', 2),
        m.gateways('bare', 'add', m.via('clash')),
    ),
    'ovn-the replaced gateway': (
        m.gateways('plain', 'update', _OTHER, m.via('other', '203.0.113.8')),
        *('create_port_precommit', 2),
        m.gateway('plain', _OTHER),
    ),
    'legacy-the same routes': (
        *(_MOVE, 'create_port_postcommit', 1),
        m.put('router', 'plain', routes=_ROUTES),
    ),
    'legacy-the same route added': (
        *(_MOVE, 'create_port_postcommit', 1),
        m.action('plain', 'add_extraroutes', router={'routes': _ROUTES}),
    ),
    'legacy-a gateway cleared twice': (
        *(m.gateway('plain', {}), 'delete_port_precommit', 1),
        m.gateway('plain', {}),
    ),
    'legacy-a gateway cleared in a delete': (
        *(m.delete('router', 'edge'), 'delete_port_precommit', 1),
        m.gateway('edge', {}),
    ),
    'legacy-the same association': (
        m.floating_ip('public', port_id='$client'),
        *('update_port_precommit', 1),
        m.put('floatingip', 'new', port_id='$client'),
    ),
    'legacy-an update of the subnet': (
        m.subnet('side', '2001:db8::/64', **m.SLAAC),
        *('update_port_precommit', 1),
        m.put('subnet', 'new', name='mine'),
    ),
    'legacy-a gateway in the subnet': (
        *(m.EXTERNAL_V6, 'create_subnet_postcommit', 1),
        m.gateway('edge', m.via('clash', external_fixed_ips=_BOTH_SUBNETS)),
    ),
    'legacy-a server takes a port of the bulk': (
        *(_PORTS, 'create_port_postcommit', 2),
        m.put('port', 'new', device_id='server', device_owner='compute:nova'),
    ),
    'legacy-a floating IP for a port of the bulk': (
        *(_PORTS, 'create_port_postcommit', 2),
        m.put('floatingip', 'spare', port_id='$new'),
    ),
}


class KnownPairTest(testtools.TestCase):
    scenarios = [
        (name, {'mode': name.split('-')[0], 'race': overtaking.Race(*race)})
        for name, race in KNOWN.items()
    ]

    def test_what_the_served_request_did_is_still_there(self):
        cloud = clouds.of(self.mode, guarded=True)
        its_world = world.fresh(cloud, self.mode)
        extension = f'extensions/{m.SEVERAL["extension"]}'
        if self.mode == 'ovn' and cloud.api('GET', extension).status != 200:
            self.skipTest('This release has no routers with several gateways')
        held, rival, losses = overtaking.run(its_world, cloud, self.race)
        self.assertEqual((500, 200), (held.status, rival.status), rival.body)
        self.assertEqual([], losses)


def _names(call):
    return set(re.findall(r'\$(\w+)', json.dumps(call)))


class RandomPairTest(testtools.TestCase):
    scenarios = [
        (f'{mode}-{seed}', {'mode': mode, 'seed': int(seed)})
        for mode in world.MODES
        for seed in SEEDS
    ]

    def setUp(self):
        super().setUp()
        both = self.useFixture(pair.Pair(self.mode))
        self.world, self.ours, self.stock = both.world, both.ours, both.stock
        self.saved = world.Saved(self.ours)
        self.random = random.Random(self.seed)
        self.calls = [
            call
            for request in m.REQUESTS
            if self.mode in request.modes
            for call in (request.call, *request.rivals.values())
            if _names(call) and _names(call) <= set(self.world.ids)
        ]

    def alone(self, call):
        """Return whether we serve the call by itself, and its driver calls."""
        self.saved.restore()
        with self.ours.watch() as watch:
            return cases.is_served(self.world.send(call)), watch.calls

    def draw(self):
        """Return a race of two calls that name a resource in common."""
        hooks = []
        while not hooks:
            held = self.random.choice(self.calls)
            hooks = self.alone(held)[1]
        position = self.random.randrange(len(hooks))
        number = hooks[: position + 1].count(hooks[position])
        rivals = [call for call in self.calls if _names(call) & _names(held)]
        rival = self.random.choice([held, self.random.choice(rivals)])
        return overtaking.Race(held, hooks[position], number, rival)

    def run_on(self, cloud, race):
        self.saved.restore(cloud)
        return overtaking.run(self.world, cloud, race)

    def faults(self, race):
        ours = self.run_on(self.ours, race)
        if cases.is_served(ours.rival) and not ours.losses:
            return []
        stock = self.run_on(self.stock, race)
        if not cases.is_served(stock.rival) or stock.losses:
            return ours.losses if not stock.losses else []
        if ours.losses or not self.alone(race.rival)[0]:
            return ours.losses
        return [f'only stock serves the rival: {ours.rival.body}']

    def test_the_rival_fares_no_worse_than_on_stock(self):
        races = [self.draw() for _ in range(PAIRS)]
        faults = [f'{r}: {fault}' for r in races for fault in self.faults(r)]
        if faults:
            self.fail('\n'.join(faults))
