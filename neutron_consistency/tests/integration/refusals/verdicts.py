"""How each cell of the matrix ends, and the table of docs/matrix.md.

A cell is a request and a cause: a refusal, a rival or a failing driver. Where
the driver's hook decides the end, each such hook has its own verdict. What
has no verdict here is sound on stock Neutron.

    python -m neutron_consistency.tests.integration.refusals.verdicts
"""

import collections

from neutron_consistency.tests.integration.refusals import matrix

FAILS = matrix.FAILS
# No run is sure to give a race that no hook can hold, so that is no cell.
Prevented = collections.namedtuple(
    'Prevented', 'guard by_chance', defaults=[False]
)
Found = collections.namedtuple('Found', 'check by_chance', defaults=[False])
# `touches` has the kinds of resource that may differ, as view.py names them.
# Their rows in OVN may differ with them.
Limit = collections.namedtuple('Limit', 'heading touches')

IN_USE = Prevented('network-in-use')
SUBNET = Prevented('subnet-create')
UPDATE = Prevented('router-update')
UPDATE_BY_CHANCE = UPDATE._replace(by_chance=True)
INTERFACE = Prevented('router-interface')
FLOATING = Prevented('floatingip-create')
PORT = Prevented('port-delete')
UNREACHABLE = Found('floatingip-unreachable')
STRANDED = Found('router-unreachable-route', by_chance=True)
LEFT_IN_OVN = Found('ovn-leftover')
RACED_IN_OVN = Found('ovn-*', by_chance=True)
OVERLAP = Found('router-overlapping-subnets')
STALE_SNAT = Found('router-stale-snat-port')
COMMITTED = Limit('An update that is committed', 'network subnet')
PORTS_GONE = Limit('A delete that has begun', 'port floatingip')
ALL_GONE = Limit(
    PORTS_GONE.heading, 'port floatingip subnet network router snat'
)
GATEWAY_GONE = Limit(PORTS_GONE.heading, 'port router routerports snat')
NEW_PORT = Limit('A gateway that is set again', 'port routerports')
WITH_ROUTER = Limit('An attach during a router delete', 'requests')
# It comes on top of its cell's own verdict. It excuses the status, and a race
# in OVN that the checks find.
LATE_STATUS = Limit('A status that OVN reports later', '')
# Neutron 29 gives neither.
OF_OLDEST_RELEASE = (OVERLAP, LATE_STATUS)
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
    'Create a subnet': {
        'the same addresses': SUBNET,
        'another subnet': SUBNET,
    },
    'Create a SLAAC subnet': {FAILS: SUBNET},
    'Create an external subnet': {FAILS: SUBNET},
    'Create subnets in bulk': {'the same addresses': SUBNET},
    'Update a subnet': {FAILS: {'update_subnet_postcommit': COMMITTED}},
    'Switch DHCP off': {
        FAILS: {
            'update_port_precommit': COMMITTED,
            'update_subnet_postcommit': COMMITTED._replace(
                touches='subnet port'
            ),
        },
        'another subnet': SUBNET,
    },
    'Set routes': {
        'with a refused gateway': UPDATE,
        "the next hop's detach": STRANDED,
    },
    'Delete a router': {
        'has an interface': UPDATE,
        FAILS: UPDATE,
        'an attach': WITH_ROUTER,
    },
    'Set a gateway': {'network full': UPDATE, 'the same request': UPDATE},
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
        'network full': UPDATE,
        'not external': UPDATE,
        FAILS: UPDATE,
    },
    'Replace several gateways': {
        'network full': UPDATE,
        'the second network is full': UPDATE,
        'the second overlaps an interface': UPDATE,
        'the second address is taken': UPDATE,
        'after a new address': UPDATE,
        'a floating IP uses it': UPDATE,
        'with none, and a floating IP': UPDATE,
        FAILS: {
            'create_port_precommit': NEW_PORT,
            'create_port_postcommit': NEW_PORT,
            'delete_port_precommit': UPDATE,
        },
    },
    'Remove several gateways': {
        'a floating IP uses it': UPDATE,
        FAILS: {'delete_port_precommit': NEW_PORT},
    },
    'Attach a subnet': {
        'an overlapping subnet': OVERLAP,
    },
    'Attach a port': {FAILS: INTERFACE, 'another router': INTERFACE},
    'Detach a subnet': {
        FAILS: {'delete_port_precommit': STALE_SNAT},
        'a floating IP association': UNREACHABLE,
    },
    'Detach a port': {FAILS: {'delete_port_precommit': STALE_SNAT}},
    'Create a floating IP': {FAILS: FLOATING},
    'Delete a port that has a forwarding': {
        FAILS: {'delete_port_precommit': PORT}
    },
}
# Where one kind of router ends worse than the others.
FOR_ONE_KIND = {
    ('Create an external subnet', FAILS, 'ovn'): {
        'create_subnet_postcommit': LEFT_IN_OVN
    },
    ('Update a subnet', 'its delete', 'ovn'): RACED_IN_OVN,
    ('Add routes', 'another route', 'ovn'): UPDATE_BY_CHANCE,
    ('Remove routes', 'another route', 'ovn'): UPDATE_BY_CHANCE,
    ('Create a router', FAILS, 'ha'): Limit(
        'An HA router that is not scheduled', 'port router routerports'
    ),
    ('Delete a router', FAILS, 'ha'): GATEWAY_GONE,
    ('Delete a router', 'an attach', 'ovn'): WITH_ROUTER._replace(
        touches=f'requests {NEW_PORT.touches}'
    ),
    ('Clear a gateway', FAILS, 'dvr'): Limit(
        'A SNAT port that stays', 'port routerports'
    ),
    ('Attach a subnet', FAILS, 'ovn'): LATE_STATUS,
    ('Attach a port', FAILS, 'ovn'): LATE_STATUS,
}


def of(title, cause, hook, mode='legacy'):
    """The verdict, or None for a case that is sound on stock."""
    for cell in (
        FOR_ONE_KIND.get((title, cause, mode)),
        VERDICTS.get(title, {}).get(cause),
    ):
        if verdict := cell.get(hook) if isinstance(cell, dict) else cell:
            return verdict
    return None


def of_request(title):
    found = [cell for key, cell in FOR_ONE_KIND.items() if key[0] == title]
    for cell in (*found, *VERDICTS.get(title, {}).values()):
        yield from cell.values() if isinstance(cell, dict) else [cell]


def cells():
    """What the table says, as (request, end), without "sound on stock"."""
    for request in matrix.REQUESTS:
        ends = {
            end(each)
            for each in of_request(request.title)
            if not getattr(each, 'by_chance', False)
        }
        yield from ((request, each) for each in sorted(ends))


def table():
    titles = collections.defaultdict(list)
    for request, its_end in cells():
        titles[its_end].append(request.title[0].lower() + request.title[1:])
    order = sorted(titles, key=lambda e: ('PFL'.index(e[0]), e))
    rows = [f'| {each} | {"; ".join(titles[each])} |' for each in order]
    return '\n'.join(['| Result | Requests |', '|---|---|', *rows]) + '\n'


def end(verdict):
    if isinstance(verdict, Prevented):
        return f'Prevented by `{verdict.guard}`'
    if isinstance(verdict, Found):
        return f'Found by `{verdict.check}`'
    if isinstance(verdict, Limit):
        return f'Limit: {verdict.heading[0].lower()}{verdict.heading[1:]}'
    return 'Sound on stock'


if __name__ == '__main__':
    print(table(), end='')
