"""A day's work that a restore of the northbound database then loses."""

import itertools

from neutron_consistency.tests.servers.neutron import ip


class Day:
    def __init__(self, cloud):
        self._cloud = c = cloud
        self.old, self.idle = c.tenant(), c.tenant()
        t = self.old
        self._opened = self._port(t, port_security_enabled=False)
        self._moved, self._deleted = self._port(t), self._port(t)
        self._closed_rule = c.rule(t.group, 3306)
        self._released = self._floating_ip(self._moved)

    def _port(self, t, **attributes):
        if 'port_security_enabled' not in attributes:
            attributes['security_groups'] = [t.group]
        return self._cloud.create('port', network_id=t.network, **attributes)

    def _floating_ip(self, port):
        c = self._cloud
        values = {'floating_network_id': c.public, 'port_id': port['id']}
        return c.create('floatingip', **values)['id']

    def work(self):
        """Return the ids of the resources whose rows it changes."""
        c, t = self._cloud, self.old
        c.expect(204, 'DELETE', f'security-group-rules/{self._closed_rule}')
        c.rule(t.group, 443)
        c.expect(204, 'DELETE', f'floatingips/{self._released}')
        c.expect(204, 'DELETE', f'ports/{self._deleted["id"]}')
        secured = {'port_security_enabled': True, 'security_groups': [t.group]}
        self._opened = c.update('port', self._opened['id'], **secured)
        held = set(map(_address, c.ports(t.network)))
        address = ip(min({f'{t.prefix}.{n}' for n in range(90, 100)} - held))
        self._moved = c.update('port', self._moved['id'], **address)
        self._added = self._port(t)
        self.new = new = c.tenant()
        self._neighbour = self._port(new)
        return {
            *(t.group, t.router, self._deleted['id'], self._opened['id']),
            *(self._moved['id'], self._added['id'], new.gateway),
            *(new.network, new.subnet, new.router, new.group, new.floating_ip),
            *(port['id'] for port in c.ports(new.network)),
        }

    def verdicts(self):
        """Where ovn-trace sends each of some packets; nowhere if dropped."""
        c, old, new = self._cloud, self.old, self.new
        flows = [
            (old.server, target, target, port)
            for target, port in itertools.product(
                (self._opened, self._moved, self._added, self._deleted),
                (22, 443, 3306),
            )
        ]
        flows += [(new.server, self._neighbour, self._neighbour, 22)]
        for t, other in (old, new), (new, old):
            router = c.show('port', t.interface)
            for address in other.address, self._outside(other):
                flows.append((t.server, router, ip(address), 22))
        c.tools.nb('--wait=sb', 'sync')
        return {
            f'{_address(a)} to {_address(b)}:{port}': c.tools.trace(
                a['network_id'],
                f'inport == "{a["id"]}" && eth.src == {a["mac_address"]} && '
                f'eth.dst == {hop["mac_address"]} && ip.ttl == 64 && '
                f'ip4.src == {_address(a)} && ip4.dst == {_address(b)} && '
                f'tcp.dst == {port}',
            )
            for a, hop, b, port in flows
        }

    @staticmethod
    def _outside(t):
        return f'198.51.100.{t.prefix.rpartition(".")[2]}'


def _address(port):
    return port['fixed_ips'][0]['ip_address']
