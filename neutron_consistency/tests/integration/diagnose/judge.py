"""Whether a packet arrives and is answered, by ovn-trace and Neutron's API.

It shares no code with the product.
"""

import ipaddress
import re
import subprocess
from typing import NamedTuple

from neutron_consistency.tests.servers import process

_OUTSIDE_MAC = '02:00:00:00:00:01'
_CLIENT_PORT = 40000


class Probe(NamedTuple):
    # Neutron's port, or None for a source outside the cloud.
    sender: dict
    source: str
    # What the sender asks for, and the port where that should arrive.
    destination: str
    receiver: dict
    protocol: str
    port: int

    @property
    def is_six(self):
        return ':' in self.source


def address_of(port, is_six):
    (found,) = (
        ip for ip in port['fixed_ips'] if (':' in ip['ip_address']) == is_six
    )
    return found


class Judge:
    def __init__(self, cloud, tenant):
        self._cloud, self._tenant = cloud, tenant

    def works(self, probe):
        self._cloud.tools.nb('--wait=sb', 'sync')
        return (
            self._has_lease(probe)
            and (seen := self._arrives(probe)) is not None
            and self._is_answered(probe, seen)
        )

    def _trace(self, network_id, flow, state='new'):
        """Nothing, if OVN lacks the switch or the port."""
        done = subprocess.run(
            [
                process.program('ovn-trace'),
                f'--db={self._cloud.ovn.remote("sb")}',
                *('--minimal', '--no-friendly-names'),
                *[f'--ct={state}'] * 12,
                f'neutron-{network_id}',
                ' && '.join(flow),
            ],
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.stdout

    def _has_lease(self, probe):
        port = probe.receiver
        ends = ['ip4.src == 0.0.0.0', 'ip4.dst == 255.255.255.255']
        ends += 'udp.src == 68', 'udp.dst == 67'
        if probe.is_six:
            own = address_of(port, True)['ip_address']
            ends = [f'ip6.src == {own}', 'ip6.dst == ff02::1:2']
            ends += 'udp.src == 546', 'udp.dst == 547'
        flow = [*_frame(port, 'ff:ff:ff:ff:ff:ff'), *ends]
        return 'put_dhcp' in self._trace(port['network_id'], flow)

    def _next_mac(self, port, is_six, destination):
        """As the guest would choose, by its lease. None if nobody answers."""
        subnet = self._cloud.show(
            'subnet', address_of(port, is_six)['subnet_id']
        )
        routes = {subnet['cidr']: destination}
        routes['::/0' if is_six else '0.0.0.0/0'] = subnet['gateway_ip']
        routes.update(
            (r['destination'], r['nexthop']) for r in subnet['host_routes']
        )
        fitting = [
            prefix
            for prefix in map(ipaddress.ip_network, routes)
            if ipaddress.ip_address(destination) in prefix
        ]
        hop = routes[str(max(fitting, key=lambda prefix: prefix.prefixlen))]
        for each in self._cloud.ports(port['network_id']):
            if hop in (ip['ip_address'] for ip in each['fixed_ips']):
                return each['mac_address']
        return None

    def _arrives(self, probe):
        """The source as the receiver sees it, or None."""
        payload = _payload(probe, probe.source, probe.destination)
        if probe.sender:
            mac = self._next_mac(probe.sender, probe.is_six, probe.destination)
            flow = [*_frame(probe.sender, mac), *payload]
            network_id = probe.sender['network_id']
        else:
            network_id, mac = self._cloud.public, self._outer_mac(probe)
            outside = {'id': self._localnet(), 'mac_address': _OUTSIDE_MAC}
            flow = [*_frame(outside, mac), *payload]
        trace = self._trace(network_id, flow) if mac else ''
        if probe.receiver['id'] not in _outputs(trace):
            return None
        translated = re.findall(r'ct_snat\w*\(ip4.src=([\d.]+)\)', trace)
        return (translated or [probe.source])[-1]

    def _localnet(self):
        """Old releases name it by its network, and new ones by its segment."""
        query = ('find', 'Logical_Switch_Port', 'type=localnet')
        (name,) = self._cloud.tools.nb(
            '--bare', '--columns=name', *query
        ).split()
        return name

    def _outer_mac(self, probe):
        """Of a distributed floating IP, or else of the gateway."""
        nat = ('--bare', '--columns=external_mac', 'find', 'NAT')
        own = self._cloud.tools.nb(*nat, f'external_ip="{probe.destination}"')
        gateway = self._cloud.show('port', self._tenant.gateway)
        return own.strip() or gateway['mac_address']

    def _is_answered(self, probe, source):
        port = self._cloud.show('port', probe.receiver['id'])
        mac = self._next_mac(port, probe.is_six, source)
        own = address_of(port, probe.is_six)['ip_address']
        flow = [*_frame(port, mac), *_payload(probe, own, source, reply=True)]
        groups = (
            self._cloud.expect(200, 'GET', f'security-groups/{id}')
            for id in port['security_groups']
        )
        # OVN keeps no state for what a stateless rule has let in.
        is_tracked = all(
            g['security_group'].get('stateful', True) for g in groups
        )
        state = 'est,rpl' if is_tracked else 'new'
        flow += ['ct.est', 'ct.rpl', 'ct.trk'] * is_tracked
        trace = self._trace(port['network_id'], flow, state) if mac else ''
        if source != probe.source:  # the router undoes its own translation
            return 'ip.ttl--' in trace
        if not probe.sender:
            return self._localnet() in _outputs(trace)
        return probe.sender['id'] in _outputs(trace)


def _frame(port, mac):
    return [
        f'inport == "{port["id"]}"',
        f'eth.src == {port["mac_address"]}',
        f'eth.dst == {mac}',
        'ip.ttl == 64',
    ]


def _payload(probe, source, destination, reply=False):
    version = 6 if probe.is_six else 4
    ends = [
        f'ip{version}.src == {source}',
        f'ip{version}.dst == {destination}',
    ]
    if probe.protocol == 'icmp':
        types = (128, 129) if probe.is_six else (8, 0)
        return [*ends, f'icmp{version}.type == {types[reply]}']
    ports = (probe.port, _CLIENT_PORT) if reply else (_CLIENT_PORT, probe.port)
    return [
        *ends,
        f'{probe.protocol}.src == {ports[0]}',
        f'{probe.protocol}.dst == {ports[1]}',
    ]


def _outputs(trace):
    return re.findall(r'output\("([^"]+)"\)', trace)
