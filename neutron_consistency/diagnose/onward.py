"""If no step is broken, this module says where to look next."""

from __future__ import annotations

import shlex
from typing import Iterator, Sequence

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.common import protocols
from neutron_consistency.common import text
from neutron_consistency.config import deployment
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path

# Each tunnel adds this many bytes to the IP header of the underlay.
_HEADERS = {'geneve': 38, 'vxlan': 30, 'gre': 22}
_IP_HEADERS = {4: 20, 6: 40}
_ANY_MAC, _CLIENT_PORT = '02:00:00:00:00:01', 40000
# ovn-trace takes one state for each lookup, and then assumes a known flow.
_LOOKUPS = 6


def advice(
    paths: Sequence[Path], evidence: Evidence | None
) -> dict[str, str | None]:
    """Without evidence, it has only what a tenant may know."""
    words = ['Look next in the guest: its address, routes and firewall.']
    mtus = [path.network.mtu for path in paths if path.network]
    if mtu := min(filter(None, mtus), default=None):
        words.append(f'A packet may have at most {mtu} bytes.')
    command = None
    if evidence:
        words += _underlay(paths, evidence)
        command = _trace(paths, evidence) if evidence.has_ovn else None
    return {
        'detail': text.printable(' '.join(words)),
        'command': command and text.printable(command),
    }


def _underlay(paths: Sequence[Path], evidence: Evidence) -> Iterator[str]:
    hosts = {
        host: evidence.tunnel_addresses.get(host, [])
        for path in paths
        for host in (path.binding and path.binding.host, path.gateway_host)
        if host
    }
    places = [
        f'{host} (tunnel address {", ".join(own)})' if own else host
        for host, own in hosts.items()
    ]
    if places:
        yield f'The packet passes {" and ".join(places)}.'
    is_six = any(':' in address for own in hosts.values() for address in own)
    needed = [
        path.network.mtu + _HEADERS[kind] + _IP_HEADERS[6 if is_six else 4]
        for path in paths
        if path.network and path.network.mtu
        if path.binding and path.binding.segment
        if (kind := path.binding.segment.network_type) in _HEADERS
    ]
    if needed:
        over = '' if any(hosts.values()) else ' over IPv4'
        yield f'The underlay must carry {max(needed)} bytes{over}.'


def _trace(paths: Sequence[Path], evidence: Evidence) -> str | None:
    """Return the ovn-trace command for the packet, if it is known enough."""
    first, packet = paths[0], paths[0].packet
    start = _start(paths)
    ends = [packet.remote, first.outer_address]
    if packet.is_outbound:
        ends = [first.address, packet.remote]
    if not (start and all(ends) and packet.protocol):
        return None
    datapath, inport, source_mac, next_mac = start
    ip = f'ip{first.version}'
    flow = [
        f'inport == "{inport}"',
        f'eth.src == {source_mac}',
        f'eth.dst == {next_mac}',
        f'{ip}.src == {ends[0]}',
        f'{ip}.dst == {ends[1]}',
        'ip.ttl == 64',
    ]
    if packet.protocol in protocols.ICMP:
        ping = rules.ECHO_REQUEST[first.version]
        flow.append(f'icmp{first.version}.type == {ping}')
    elif packet.port:
        name = packet.protocol_name
        flow += f'{name}.src == {_CLIENT_PORT}', f'{name}.dst == {packet.port}'
    else:
        flow.append(f'ip.proto == {packet.protocol}')
    return shlex.join(
        [
            'ovn-trace',
            *_connection(evidence),
            *['--ct=new'] * _LOOKUPS,
            ovn.NEUTRON_PREFIX + datapath,
            ' && '.join(flow),
        ]
    )


def _start(paths: Sequence[Path]) -> tuple[str, str, str, str] | None:
    """Return the datapath and port where the packet begins, and its MACs."""
    first, last = paths[0], paths[-1]
    if not first.packet.is_outbound:
        if not (first.router and first.entry):
            return None
        port = first.entry.port
        inport = ovn.ROUTER_PORT_PREFIX + port.id
        return first.router.id, inport, _ANY_MAC, port.mac_address
    hop = first.interface.port if first.interface else None
    if first.is_local and first.receiver:
        hop = last.entry.port if last.floating_ip and last.entry else last.port
    if not (first.port and hop):
        return None
    port = first.port
    return port.network_id, port.id, port.mac_address, hop.mac_address


def _connection(evidence: Evidence) -> Iterator[str]:
    options = evidence.conf.ovn
    if not options.ovn_sb_connection:
        return
    remotes = deployment.ovn_remotes(evidence.conf, 'sb')
    yield f'--db={",".join(remotes)}'
    if any(each.startswith('ssl:') for each in remotes):
        for key in 'private_key', 'certificate', 'ca_cert':
            yield f'--{key.replace("_", "-")}={options[f"ovn_sb_{key}"]}'
