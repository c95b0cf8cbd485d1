"""On random tenants, rules and damage, diagnose agrees with ovn-trace.

SEEDS is how many tenants to try. ALL_CASES tries each harm on each of them.
"""

import collections
import os
import random

from neutron_consistency.checks.ovn import drift
from neutron_consistency.tests.integration.diagnose import base
from neutron_consistency.tests.integration.diagnose import harm
from neutron_consistency.tests.integration.diagnose import judge
from neutron_consistency.tests.integration.diagnose import ovn_cloud
from neutron_consistency.tests.servers import schema

_PROBES = 6
_MOST_FIXES = 8


class TraceTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.site = ovn_cloud.started()
        self.cloud = self.site.cloud
        self.patch(drift, '_SECONDS_BETWEEN_READINGS', 0)
        self.counts, self.wrong = collections.Counter(), []

    def test_both_agree_and_each_fix_lets_the_packet_arrive(self):
        for seed in range(int(os.getenv('SEEDS') or 1)):
            dice, t = random.Random(seed), self.site.tenant()
            self.tenant = t
            self.judge = judge.Judge(self.cloud, t)
            harms = [
                each
                for each in harm.OF_NEUTRON + harm.OF_OVN
                if each is not harm.lost_forwarding or len(t.servers) > 1
            ]
            if not os.getenv('ALL_CASES'):
                harms = dice.sample(harm.OF_NEUTRON, 1) + dice.sample(harms, 3)
            for each in [None, *harms]:
                self.round(t, dice, each)
        print(dict(self.counts))  # for docs/figures.md
        self.assertEqual([], self.wrong)
        for outcome in 'works', 'broken', 'fixed':
            self.assertTrue(self.counts[outcome], self.counts)
        # Older ones do not give each kind of rule to OVN.
        if schema.RELEASE >= (24,):
            self.assertLess(self.counts['unknown'], self.counts['broken'] / 4)

    @base.runs('network agent list')
    def test_old_evidence_of_a_chassis_comes_with_the_way_to_renew_it(self):
        t = self.site.tenant()
        old = 'Chassis_Private', ovn_cloud.HOST, 'nb_cfg_timestamp=1000'
        self.cloud.tools.sb('set', *old)
        counter = 'get', 'NB_Global', '.', 'nb_cfg'
        step = self.diagnose('port', t.port)['port']
        self.assertEqual('unknown', step['state'], step)
        # Neutron asks at most twice in agent_down_time.
        self.cloud.tools.nb('clear', 'NB_Global', '.', 'external_ids')
        before = int(self.cloud.tools.nb(*counter))

        self.site.run(step['command'])

        self.assertGreater(int(self.cloud.tools.nb(*counter)), before)

    def round(self, t, dice, do_harm):
        c = self.cloud
        ids = harm.groups(c, t, dice)
        for port in t.servers:
            c.update('port', port['id'], security_groups=ids)
        t.group, t.port_group = ids[0], 'pg_' + ids[0].replace('-', '_')
        t.address = t.floating['floating_ip_address']
        t.floating_ip = t.floating['id']
        probes = [self.probe(t, dice) for _ in range(_PROBES)]
        self.harm = do_harm and do_harm.__name__
        # Half of them worked before, so that the harm has something to stop.
        c.settle()
        for probe in probes[: _PROBES // 2]:
            self.cure(*probe)
        if not do_harm:
            return
        take_back = do_harm(c, t)
        (c.settle if take_back else c.age)()
        broken = [probe for probe in probes if self.compare(*probe)]
        if broken:
            self.cure(*broken[0])
        if take_back:
            take_back()
        else:
            c.repair_all()
        self.site.plug(t)

    def probe(self, t, dice):
        """Return it, with the arguments of its diagnosis."""
        protocol = dice.choice(['tcp', 'tcp', 'udp', 'icmp'])
        port, receiver = dice.choice(harm.PORTS), t.server
        way = dice.choice(
            ['floating', 'floating', 'fixed', 'six', 'forwarded'][
                : 3 + len(t.servers)
            ]
        )
        is_six = way == 'six'
        senders = [t.neighbour, t.peer] + [None] * 4 * (way != 'fixed')
        sender = dice.choice(senders) if way != 'forwarded' else None
        source = dice.choice(harm.OUTSIDE[is_six])
        if sender:
            source = judge.address_of(sender, is_six)['ip_address']
        asked = 'port', t.port
        destination = judge.address_of(t.server, is_six)['ip_address']
        if way == 'floating':
            destination = t.floating['floating_ip_address']
            asked = 'floating-ip', destination
        elif way == 'forwarded':
            destination = t.forwarding['floating_ip_address']
            asked, receiver = ('floating-ip', destination), t.hidden
            protocol = 'tcp'
            port = dice.choice([ovn_cloud.FORWARDED] * 4 + [port])
        arguments = [*asked, f'--protocol={protocol}', f'--from={source}']
        arguments += [f'--port={port}'] * (protocol != 'icmp')
        probe = judge.Probe(
            sender, source, destination, receiver, protocol, port
        )
        return probe, arguments

    def compare(self, probe, arguments):
        """Return the first broken step, if there is one."""
        found, works = self.diagnose(*arguments), self.judge.works(probe)
        broken = self.broken(found)
        # A port whose row was made again waits for ovn-controller.
        is_unknown = any(
            step['state'] == 'unknown' and 'Its status' not in step['detail']
            for step in found.values()
        )
        if not broken and is_unknown:
            self.counts['unknown'] += 1
        elif works == bool(broken):
            others = [s for s in found.values() if s['state'] != 'ok']
            shown = others or found['security-groups']
            self.wrong.append((self.harm, arguments, works, shown))
            return None
        else:
            self.counts['works' if works else 'broken'] += 1
        return next(iter(broken), None)

    def cure(self, probe, arguments):
        for fixes in range(_MOST_FIXES):
            step = self.compare(probe, arguments)
            if not step:
                self.counts['fixed'] += bool(fixes)
                return
            if not step['command']:
                self.assertIn('no port forwarding', step['detail'])
                return
            self.site.run(step['command'])
            if ' repair ' in step['command']:
                self.cloud.age()
                self.site.plug(self.tenant)
        self.fail((self.harm, arguments, step))
