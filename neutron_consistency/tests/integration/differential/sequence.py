"""A seeded sequence of requests on the cloud of the refusals suite."""

import random
import re

from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import matrix as m
from neutron_consistency.tests.integration.refusals import world
from neutron_consistency.tests.servers import neutron

CALLERS = {
    'admin': {},
    'member': clouds.identity(neutron.PROJECT, 'member,reader'),
    'neighbour': clouds.identity(world.NEIGHBOUR, 'member,reader'),
}
_EXTERNAL = ('public', 'other', 'other', 'full', 'clash')
_KINDS = ('network', 'subnet', 'port', 'router', 'floatingip')


class Sequence:
    """It picks by name, so a seed gives the same requests with any ids."""

    def __init__(self, seed, ids):
        self._random = random.Random(seed)
        self.ids, self._rows = dict(ids), {}

    def name_all(self, created):
        """Later requests may pick what this answer has."""
        ((kind, made),) = created.items()
        for resource in made if isinstance(made, list) else [made]:
            self.ids[f'{kind}{len(self.ids)}'] = resource['id']

    def next(self, rows):
        """Return a caller and a call that suit these rows of the database."""
        self._rows = rows
        makers = {
            self._gateway: 9,
            self._attach: 4,
            self._detach: 2,
            self._subnet: 4,
            self._port: 3,
            self._floating_ip: 3,
            self._router: 2,
            self._network: 1,
            self._delete: 4,
        }
        (make,) = self._random.choices(list(makers), makers.values())
        (caller,) = self._random.choices(list(CALLERS), (12, 7, 1))
        self._is_admin = caller == 'admin'
        call = make()
        if re.fullmatch(r'routers/\$\w+', call.path):
            # In upper case, Neutron retries for three minutes and fails.
            call = call._replace(path=call.path.lower())
        return caller, call

    def _one(self, *values):
        return self._random.choice(values)

    def _sometimes(self, chance, **attributes):
        return attributes if self._random.random() < chance else {}

    def _for_admins(self, chance, **attributes):
        """Policy stops a member's at once, so few of those are sent."""
        return self._sometimes(
            chance if self._is_admin else chance / 10, **attributes
        )

    def _spelled(self, name):
        return name.upper() if self._random.random() < 0.12 else name

    def _pick(self, kind, **wanted):
        present = {
            row['id']
            for row in self._rows.get(f'{kind}s', ())
            if wanted.items() <= row.items()
        }
        names = [name for name, id in self.ids.items() if id in present]
        return self._spelled(self._one(*names or ['filler']))

    def _external(self):
        if self._random.random() < 0.15:
            return self._pick('network')
        return self._spelled(self._one(*_EXTERNAL))

    def _address(self, network):
        """One of few, outside the pools, so that requests meet on them."""
        id = self.ids[network.lower()]
        prefixes = sorted(
            re.sub(r'\d+/.*', '', row['cidr'])
            for row in self._rows['subnets']
            if row['network_id'].lower() == id and row['ip_version'] == 4
        )
        prefix = self._one(*prefixes or ['10.9.9.'])
        return f'{prefix}{self._one(10, 11, 12, 13)}'

    def _via(self):
        network = self._external()
        return m.via(
            network,
            **self._for_admins(0.4, address=self._address(network)),
            **self._for_admins(0.4, enable_snat=self._one(True, False)),
        )

    def _routes(self):
        hop = self._one('10.0.1.9', '10.0.4.9', '198.51.100.9', '203.0.113.9')
        return self._one([], m.routes(hop), m.routes(hop))

    def _gateway(self):
        return m.gateway(
            self._pick('router'),
            self._via() if self._random.random() < 0.85 else {},
            **self._sometimes(0.15, routes=self._routes()),
            **self._sometimes(0.2, name='renamed'),
            **self._for_admins(0.1, ha=self._one(True, False)),
            **self._for_admins(0.1, distributed=self._one(True, False)),
        )

    def _router(self):
        return self._one(
            m.post('router'),
            m.router(self._via()),
            m.put('router', self._pick('router'), routes=self._routes()),
        )

    def _attach(self):
        what = self._one(
            {'subnet_id': f'${self._pick("subnet")}'},
            {'port_id': f'${self._pick("port", device_id="")}'},
        )
        return m.attach(self._pick('router'), **what)

    def _detach(self):
        subnet = self._one('private_subnet', 'inner_subnet', 'side_subnet')
        router = self._one('busy', 'plain', self._pick('router'))
        return m.detach(router, subnet_id=f'${self._spelled(subnet)}')

    def _one_subnet(self):
        network = self._one(self._external(), self._pick('network'))
        number = self._one(1, 5, 6, 7)
        if self._random.random() < 0.5:
            prefix = f'10.0.{number}.'
            cidr, more = f'{prefix}0/24', {}
        else:
            prefix = f'2001:db8:{number}::'
            cidr, more = f'{prefix}/64', self._sometimes(0.4, **m.SLAAC)
        last = self._one(100, 199, 199)
        pool = {'start': f'{prefix}100', 'end': f'{prefix}{last}'}
        return m.subnet(
            network,
            cidr,
            **more or {'allocation_pools': [pool]},
            **self._for_admins(0.3, service_types=['compute:nova']),
        )

    def _subnet(self):
        first, second = self._one_subnet(), self._one_subnet()
        return self._one(first, first, m.bulk(first, second))

    def _one_port(self):
        network = self._pick('network')
        return m.post(
            'port',
            network_id=f'${network}',
            **self._sometimes(0.4, **neutron.ip(self._address(network))),
            **self._for_admins(0.4, **{'binding:host_id': 'node-any-a'}),
        )

    def _port(self):
        first, second = self._one_port(), self._one_port()
        return self._one(first, first, m.bulk(first, second))

    def _floating_ip(self):
        port = self._one('client', 'server', self._pick('port', device_id=''))
        port_id = self._one(None, f'${self._spelled(port)}')
        return self._one(
            m.floating_ip(self._external(), port_id=port_id),
            m.put('floatingip', self._pick('floatingip'), port_id=port_id),
        )

    def _network(self):
        external = self._for_admins(0.5, **{'router:external': True})
        return m.post('network', **external)

    def _delete(self):
        kind = self._one('network', *_KINDS)
        return m.delete(kind, self._pick(kind))
