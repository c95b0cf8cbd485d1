"""A journey has a path for each end of the packet that is in the cloud.

The sender's path comes first. It is traced like the receiver's, from its port
to the other end, so the same steps judge both directions.
"""

from __future__ import annotations

import dataclasses
from typing import Callable, NamedTuple

from neutron_consistency.common import exceptions
from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.diagnose import packet as packets
from neutron_consistency.diagnose import path as paths
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Ref

_MOST_SHOWN = 20


class Question(NamedTuple):
    """These are the asker's own words."""

    kind: str
    resource: str
    protocol: str | None = None
    port: str | None = None
    source: str | None = None
    destination: str | None = None


class End(NamedTuple):
    ref: Ref
    # Without one, the best of the port's addresses is taken.
    address: str | None = None


def find(
    resources: Resources,
    question: Question,
    resolve: Callable[[str, str], str],
) -> tuple[Ref, list[Path]]:
    """Return the resource that was asked about, and the packet's paths.

    :param resolve: This turns a kind and the asker's word into an id.
    """
    is_outbound = question.destination is not None
    if is_outbound and question.source is not None:
        raise exceptions.UsageError(
            'Give the source or the destination, not both.'
        )
    other = question.destination if is_outbound else question.source
    name = None if other is None or packets.is_address(other) else other
    packet = packets.parse(
        question.protocol, question.port, None if name else other
    )
    kind = paths.parse_kind(question.kind)
    if kind == paths.ADDRESS:
        asked = _only_at(resources, text.parse_address(question.resource))
    else:
        asked = End(Ref(kind, resolve(kind, question.resource)))
    peer = End(Ref(kinds.PORT, resolve(kinds.PORT, name))) if name else None
    if not is_outbound:
        if peer:
            return asked.ref, _between(resources, peer, asked, packet)
        return asked.ref, _from_address(resources, asked, packet)
    sender = _behind(resources, asked)
    if not sender:
        raise exceptions.UsageError(
            'That floating IP leads to no port that could send the packet.'
        )
    if peer:
        return asked.ref, _between(resources, sender, peer, packet)
    return asked.ref, _to_address(resources, sender, packet)


def _only_at(resources: Resources, address: str) -> End:
    found = {
        Ref(kinds.FLOATING_IP, ip.id): ip.floating_network_id
        for ip in resources.floating_ips_at(address)
    }
    for port in resources.ports_at(address, _MOST_SHOWN + 1):
        found[Ref(kinds.PORT, port.id)] = port.network_id
    if not found:
        whose = '' if resources.is_complete else ' of your project'
        raise exceptions.NotFound(
            f'No port or floating IP{whose} has {address}.'
        )
    if len(found) == 1:
        return End(next(iter(found)), address)
    choices = []
    for ref, id in found.items():
        network = resources.network(id)
        where = text.named('network', id, network.name if network else None)
        choices.append(f'{ref.kind} {ref.id} on {where}')
    more = ', and more' * (len(choices) > _MOST_SHOWN)
    listed = text.printable(', '.join(choices[:_MOST_SHOWN]))
    raise exceptions.UsageError(
        f'Several networks have {address}. Give one of: {listed}{more}'
    )


def _behind(resources: Resources, end: End) -> End | None:
    """Return the end itself, or for a floating IP, its port."""
    if end.ref.kind == kinds.PORT:
        return end
    ip = resources.floating_ip(end.ref.id)
    id = ip.fixed_port_id if ip else None
    if ip and id and resources.owns(kinds.PORT, id):
        return End(Ref(kinds.PORT, id), ip.fixed_ip_address)
    return None


def _from_address(
    resources: Resources, receiver: End, packet: Packet
) -> list[Path]:
    inbound = tracing.find(resources, receiver.ref, packet, receiver.address)
    other = _other_end(resources, inbound)
    sender = _behind(resources, other) if other else None
    return _with_sender(resources, sender, inbound) if sender else [inbound]


def _to_address(
    resources: Resources, sender: End, packet: Packet
) -> list[Path]:
    outbound = _outbound(resources, sender, packet)
    receiver = _other_end(resources, outbound)
    if not (receiver and outbound.address):
        return [outbound]
    inbound = _inbound(resources, outbound, receiver, packet)
    return _with_sender(resources, sender, inbound, packet)


def _between(
    resources: Resources, sender: End, receiver: End, packet: Packet
) -> list[Path]:
    """Prefer a way to a fixed address. Otherwise the packet goes outside."""
    target = tracing.find(resources, receiver.ref, packet, receiver.address)
    addresses = [target.outer_address]
    if target.port and receiver.ref.kind == kinds.PORT:
        own = (address for _, address in target.port.addresses)
        addresses = [a for a in own if receiver.address in (None, a)]
    tries = [
        _outbound(resources, sender, packet._replace(remote=address))
        for address in filter(None, addresses)
        if packet.version in (None, ips.version(address))
    ]
    if not tries:
        return [target]

    def leads_there(outbound: Path) -> bool:
        end = _other_end(resources, outbound)
        return bool(end and end.ref == receiver.ref)

    outbound = min(
        tries,
        key=lambda each: (
            not each.address,
            not leads_there(each),
            each.version,
            not each.is_local,
        ),
    )
    if not outbound.address:
        return [outbound]
    if leads_there(outbound):
        receiver = End(receiver.ref, outbound.packet.remote)
    else:
        # The receiver's address means somebody else on the sender's side.
        anywhere = packet._replace(remote=None)
        at = End(sender.ref, outbound.address)
        outbound = _outbound(resources, at, anywhere)
    inbound = _inbound(resources, outbound, receiver, packet)
    return _with_sender(resources, End(sender.ref, outbound.address), inbound)


def _outbound(resources: Resources, sender: End, packet: Packet) -> Path:
    leaving = packet._replace(is_outbound=True)
    return tracing.find(resources, sender.ref, leaving, sender.address)


def _inbound(
    resources: Resources, outbound: Path, receiver: End, packet: Packet
) -> Path:
    """Trace the receiver's path, with the source that reaches its router."""

    def trace(source: str | None) -> Path:
        sent = packet._replace(remote=source)
        return tracing.find(resources, receiver.ref, sent, receiver.address)

    inbound = trace(outbound.address)
    outer = outbound.translated_address
    # A hairpinned packet is translated on the receiver's own path.
    if not outer or _share_router(outbound, inbound):
        return inbound
    return trace(outer)


def _with_sender(
    resources: Resources,
    sender: End,
    inbound: Path,
    sent: Packet | None = None,
) -> list[Path]:
    """:param sent: Without it, the sender aims at what the receiver takes."""
    sent = sent or inbound.packet._replace(remote=inbound.outer_address)
    if not sent.remote:
        return [inbound]
    outbound = _outbound(resources, sender, sent)
    end = _other_end(resources, outbound)
    ends = inbound.asked, inbound.ref(kinds.FLOATING_IP)
    return [
        dataclasses.replace(
            outbound,
            receiver=inbound.asked,
            is_astray=bool(
                outbound.near_subnet and not (end and end.ref in ends)
            ),
            returns_to_router=inbound.is_hairpin
            and _share_router(outbound, inbound),
        ),
        inbound,
    ]


def _share_router(one: Path, other: Path) -> bool:
    return bool(one.router) and one.ref(kinds.ROUTER) == other.ref(
        kinds.ROUTER
    )


def _other_end(resources: Resources, path: Path) -> End | None:
    """Return the asker's port or floating IP at the path's other end."""
    address, subnet = path.packet.remote, path.near_subnet
    if not address:
        return None
    for ip in resources.floating_ips_at(
        address, subnet.id if subnet else None
    ):
        return End(Ref(kinds.FLOATING_IP, ip.id))
    id = resources.holder(subnet.id, address) if subnet else None
    port = (
        resources.port(id) if id and resources.owns(kinds.PORT, id) else None
    )
    if port and not port.device_owner.startswith(terms.OF_NEUTRON):
        return End(Ref(kinds.PORT, port.id), address)
    return None
