"""How each cell of the matrix ends, and the table of docs/faults.md.

A cell is a request and a cause: a refusal, a rival or a failing driver. Where
the driver's hook decides the end, each such hook has its own verdict. What
has no verdict here is sound on stock Neutron.

    python -m neutron_consistency.tests.integration.refusals.verdicts
"""

import collections

from neutron_consistency.tests.integration.refusals import matrix

FAILS = matrix.FAILS
Prevented = collections.namedtuple('Prevented', 'guard')
Found = collections.namedtuple('Found', 'check')
# `touches` has the kinds of resource that may differ, as view.py names them.
Limit = collections.namedtuple('Limit', 'heading touches')

IN_USE = Prevented('network-in-use')
SUBNET = Prevented('subnet-create')
UPDATE = Prevented('router-update')
INTERFACE = Prevented('router-interface')
FLOATING = Prevented('floatingip-create')
UNREACHABLE = Found('floatingip-unreachable')
STALE_SNAT = Found('router-stale-snat-port')
SEVERAL = Limit('Several gateways', 'port router routerports')
COMMITTED = Limit('An update that is committed', 'network subnet')
PORTS_GONE = Limit('A delete that has begun', 'port floatingip')
ALL_GONE = Limit(PORTS_GONE.heading, 'port floatingip subnet network router')
GATEWAY_GONE = Limit(PORTS_GONE.heading, 'port router routerports')
NEW_PORT = Limit('A gateway that is set again', 'port routerports')
WITH_ROUTER = Limit('An attach during a router delete', 'requests')
# It comes on top of its cell's own verdict, and excuses one line only.
LATE_STATUS = Limit('A status that OVN reports later', '')
LATE_PORT = {
    'delete_port_precommit': PORTS_GONE,
    'delete_port_postcommit': PORTS_GONE,
    'delete_subnet_precommit': IN_USE,
    'delete_subnet_postcommit': ALL_GONE,
    'update_network_precommit': ALL_GONE,
    'update_network_postcommit': ALL_GONE,
    'delete_network_precommit': ALL_GONE,
}

VERDICTS = {
    'Update a network': {FAILS: {'update_network_postcommit': COMMITTED}},
    'Delete a network': {
        FAILS: {
            'delete_subnet_precommit': PORTS_GONE,
            'update_network_precommit': ALL_GONE,
            'delete_network_precommit': ALL_GONE,
        },
        'a port create': LATE_PORT,
        'a subnet create': {
            'delete_subnet_precommit': IN_USE,
            'delete_subnet_postcommit': ALL_GONE,
        },
    },
    'Delete an external network': {
        'in use': IN_USE,
        FAILS: {
            'delete_port_precommit': PORTS_GONE,
            'delete_subnet_precommit': PORTS_GONE,
            'update_network_precommit': ALL_GONE,
            'delete_network_precommit': ALL_GONE,
        },
        'a gateway set': LATE_PORT,
    },
    'Create a subnet': {'the same addresses': SUBNET},
    'Create a SLAAC subnet': {FAILS: SUBNET},
    'Create an external subnet': {
        'too small for the gateways': SUBNET,
        FAILS: SUBNET,
    },
    'Create subnets in bulk': {
        'too small for the gateways': SUBNET,
        'the same addresses': SUBNET,
    },
    'Update a subnet': {FAILS: {'update_subnet_postcommit': COMMITTED}},
    'Set routes': {
        'with a refused gateway': UPDATE,
        "the next hop's detach": Found('router-unreachable-route'),
    },
    'Delete a router': {FAILS: UPDATE, 'an attach': WITH_ROUTER},
    'Set a gateway': {'the same request': UPDATE},
    'Move a gateway': {
        'not external': UPDATE,
        'network full': UPDATE,
        'address taken': UPDATE,
        'address of no subnet': UPDATE,
        'overlaps an interface': UPDATE,
        'a floating IP uses it': UPDATE,
        FAILS: UPDATE,
        'the same request': UPDATE,
        'a floating IP association': UNREACHABLE,
    },
    'Make a router distributed': {'it is up, and its gateway moves': NEW_PORT},
    "Change a gateway's address": {
        'address taken': UPDATE,
        FAILS: UPDATE,
        'the same address': UPDATE,
    },
    'Clear a gateway': {
        'a floating IP uses it': UPDATE,
        FAILS: UPDATE,
        'a floating IP association': UNREACHABLE,
    },
    'Add several gateways': {
        'the second network is full': SEVERAL,
        FAILS: SEVERAL,
    },
    'Replace several gateways': {'network full': SEVERAL, FAILS: SEVERAL},
    'Remove one of several gateways': {FAILS: SEVERAL},
    'Attach a subnet': {
        'an overlapping subnet': Found('router-overlapping-subnets'),
    },
    'Attach a port': {FAILS: INTERFACE, 'another router': INTERFACE},
    'Detach a subnet': {
        FAILS: {'delete_port_precommit': STALE_SNAT},
        'a floating IP association': UNREACHABLE,
    },
    'Detach a port': {FAILS: {'delete_port_precommit': STALE_SNAT}},
    'Create a floating IP': {FAILS: FLOATING},
}
# Where one kind of router ends worse than the others.
FOR_ONE_KIND = {
    ('Create a router', FAILS, 'ha'): Limit(
        'An HA router that is not scheduled', 'port router routerports'
    ),
    ('Delete a router', FAILS, 'ha'): GATEWAY_GONE,
    ('Delete a router', 'an attach', 'ovn'): WITH_ROUTER._replace(
        touches=f'requests {GATEWAY_GONE.touches}'
    ),
    ('Clear a gateway', FAILS, 'dvr'): Limit(
        'A SNAT port that stays', 'port routerports'
    ),
    ('Attach a subnet', FAILS, 'ovn'): LATE_STATUS,
    ('Attach a port', FAILS, 'ovn'): LATE_STATUS,
}


def of(title, cause, hook, mode='legacy'):
    """The verdict, or None for a case that is sound on stock."""
    if (title, cause, mode) in FOR_ONE_KIND:
        return FOR_ONE_KIND[title, cause, mode]
    verdict = VERDICTS.get(title, {}).get(cause)
    return verdict.get(hook) if isinstance(verdict, dict) else verdict


def table():
    lines = ['| Request | Case | Result |', '|---|---|---|']
    for request in matrix.REQUESTS:
        ends = collections.defaultdict(list)
        for cause in (*request.refusals, FAILS, *request.rivals):
            name = f'rival: {cause}' if cause in request.rivals else cause
            verdict = VERDICTS.get(request.title, {}).get(cause)
            for mode in request.modes:
                if worse := FOR_ONE_KIND.get((request.title, cause, mode)):
                    ends[_end(worse)].append(f'{name}, with {mode.upper()}')
            if not isinstance(verdict, dict):
                ends[_end(verdict)].append(name)
                continue
            hooks = collections.defaultdict(list)
            for hook, its_verdict in verdict.items():
                hooks[_end(its_verdict)].append(f'`{hook}`')
            for end, names in hooks.items():
                ends[end].append(f'{name} in {" or ".join(names)}')
            ends[_end(None)].append(f'{name} in another hook')
        for number, end in enumerate(sorted(ends, reverse=True)):
            title = '' if number else request.title
            lines.append(f'| {title} | {"; ".join(ends[end])} | {end} |')
    return '\n'.join(lines) + '\n'


def _end(verdict):
    if isinstance(verdict, Prevented):
        return f'Prevented by `{verdict.guard}`'
    if isinstance(verdict, Found):
        return f'Found by `{verdict.check}`'
    if isinstance(verdict, Limit):
        words = verdict.heading[0].lower() + verdict.heading[1:]
        anchor = verdict.heading.lower().replace(' ', '-')
        return f'Limit: [{words}](#{anchor})'
    return 'Sound on stock'


if __name__ == '__main__':
    print(table(), end='')
