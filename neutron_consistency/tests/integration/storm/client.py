"""One client of the storm. The seed fixes its choices, not their timing."""

from concurrent import futures
import functools
import ipaddress
import random
import uuid

from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers.neutron import ip

CIDR = '10.0.0.0/16'
# Small, so that a released address soon has a new owner.
POOL = {'start': '10.0.0.2', 'end': '10.0.1.254'}
CONTENDED = [f'10.0.2.{host}' for host in range(1, 7)]

_WEIGHTS = {}


def step(weight):
    def register(method):
        _WEIGHTS[method] = weight
        return method

    return register


def together(*calls):
    with futures.ThreadPoolExecutor(len(calls)) as pool:
        return [job.result() for job in [pool.submit(c) for c in calls]]


class Client:
    def __init__(self, cloud, ledger, network_id, subnet_id, seed):
        self._cloud, self._ledger = cloud, ledger
        self._network_id, self._subnet_id = network_id, subnet_id
        self._random = random.Random(seed)
        self._ports = []
        block = ipaddress.ip_network(f'10.0.{16 * (seed + 1)}.0/20')
        self._own_addresses = block.hosts()

    def take_step(self):
        steps, weights = zip(*_WEIGHTS.items())
        self._random.choices(steps, weights)[0](self)

    def kill_worker(self, stage):
        self._bulk('kill', {}, {'name': f'kill-{stage}'}, {})

    @step(30)
    def _show_port(self):
        if self._ports:
            port_id = self._random.choice(self._ports)
            self._send('read', 'GET', f'ports/{port_id}')

    @step(20)
    def _list_ports_of_new_server(self):
        self._send('read', 'GET', f'ports?device_id={uuid.uuid4()}')

    @step(5)
    def _show_subnet(self):
        self._send('read', 'GET', f'subnets/{self._subnet_id}')

    @step(1.5)
    def _create_port(self):
        self._keep(self._post('create', 'port', network_id=self._network_id))

    @step(1)
    def _create_bulk(self):
        self._keep(*self._bulk('create', {}, ip(self._address())))

    @step(2)
    def _update_port(self):
        if self._ports:
            port_id = self._random.choice(self._ports)
            self._ledger.doubt(port_id)
            response = self._move('update', port_id, self._address())
            if response.status == 200:
                self._ledger.confirm(response.body['port'])

    @step(4)
    def _delete_port(self):
        if len(self._ports) > 10:
            self._drop(self._random.choice(self._ports))

    @step(1)
    def _contend_for_addresses(self):
        first, second = (ip(a) for a in self._random.sample(CONTENDED, 2))
        bulk = functools.partial(self._bulk, 'contended')
        won = together(
            functools.partial(bulk, first, second),
            functools.partial(bulk, second, first),
        )
        for port in won[0] + won[1]:
            self._keep(port)
            self._drop(port['id'])

    @step(12)
    def _malformed_bulk(self):
        self._bulk('malformed', {}, ip('10.0.0.256'))

    @step(5)
    def _bad_bulk(self):
        """It fails once Neutron has reserved the first port's address."""
        good = ip(self._address())
        no_group = {'security_groups': [str(uuid.uuid4())]}
        bad = self._random.choice([ip('192.0.2.1'), good, no_group])
        self._bulk('bad-bulk', good, bad)

    @step(2.5)
    def _driver_fault(self):
        fault = self._random.choice(
            ['fail-precommit', 'fail-postcommit', 'deadlock-precommit']
        )
        faulty = {'name': f'{fault}-{uuid.uuid4().hex}'}
        # Stock Neutron frees a surviving port's address, and would then
        # retry for minutes any request that got it.
        first, second = ip(self._address()), ip(self._address())
        self._keep(*self._bulk('driver-fault', first, {**second, **faulty}))

    @step(0.5)
    def _race_on_port(self):
        port = self._post('race', 'port', network_id=self._network_id)
        if port:
            delete = self._deleter('port', port)
            move = functools.partial(
                self._move, 'race', port['id'], self._address()
            )
            together(delete, self._random.choice([move, delete]))

    @step(0.5)
    def _race_on_subnet(self):
        subnet = self._post(
            'race',
            'subnet',
            network_id=self._network_id,
            ip_version=4,
            cidr=f'10.{self._random.randint(1, 255)}.0.0/24',
            # Only a port that names the subnet gets an address in it.
            service_types=['compute:raced'],
        )
        if not subnet:
            return
        port = {
            'device_owner': 'compute:raced',
            'fixed_ips': [{'subnet_id': subnet['id']}],
        }
        delete = self._deleter('subnet', subnet)
        created, _ = together(lambda: self._bulk('race', port, port), delete)
        for port in created:
            self._deleter('port', port)()
        if created:
            delete()

    @step(0.5)
    def _race_on_network(self):
        network = self._post('race', 'network')
        if not network:
            return
        add_segment = functools.partial(
            self._post,
            'race',
            'segment',
            network_id=network['id'],
            network_type='vlan',
        )
        segment = add_segment(physical_network='physnet0')
        rivals = [functools.partial(add_segment, physical_network='physnet1')]
        if segment:
            rivals.append(self._deleter('segment', segment))
        together(
            self._deleter('network', network), self._random.choice(rivals)
        )

    def _address(self):
        """One that nobody has asked for, or will."""
        return str(next(self._own_addresses))

    def _keep(self, *ports):
        for port in filter(None, ports):
            self._ledger.confirm(port)
            self._ports.append(port['id'])

    def _drop(self, port_id):
        self._ports.remove(port_id)
        self._ledger.forget(port_id)
        self._send('delete', 'DELETE', f'ports/{port_id}')

    def _deleter(self, resource_type, resource):
        path = f'{resource_type}s/{resource["id"]}'
        return functools.partial(self._send, 'race', 'DELETE', path)

    def _move(self, kind, port_id, address):
        return self._send(
            kind, 'PUT', f'ports/{port_id}', {'port': ip(address)}
        )

    def _post(self, kind, resource_type, **attributes):
        """Return the new resource, or None."""
        body = {resource_type: {'project_id': neutron.PROJECT, **attributes}}
        response = self._send(kind, 'POST', f'{resource_type}s', body)
        return response.body[resource_type] if response.status == 201 else None

    def _bulk(self, kind, *ports):
        """Return the new ports."""
        tag = str(uuid.uuid4())
        tagged = [{**port, 'device_id': tag} for port in ports]
        response = self._cloud.bulk(self._network_id, *tagged)
        self._ledger.bulks[tag] = response.status
        self._record(kind, response)
        return response.body['ports'] if response.status == 201 else []

    def _send(self, kind, method, path, body=None):
        response = self._cloud.api(method, path, body)
        self._record(kind, response)
        return response

    def _record(self, kind, response):
        self._ledger.requests.append((kind, response.status))
        if response.status == http.CUT_OFF:
            self._cloud.wait()
