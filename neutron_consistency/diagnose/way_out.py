"""This step checks where a sender's packet goes, and how its reply returns."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.common import ips
from neutron_consistency.common import kinds
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import OK
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_PRIVATE = ('10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16')


def applies(path: Path, resources: Resources) -> bool:
    return bool(path.packet.is_outbound and path.packet.remote)


def from_api(path: Path, resources: Resources) -> Iterator[Note]:
    address, near = path.packet.remote, path.near_subnet
    assert address
    if path.leaves_by_gateway:
        yield _translation(path, address)
    if near and (path.receiver or not path.leaves_by_gateway):
        yield _on_subnet(path, address, near, resources)
    elif path.entry and path.entry.is_interface and path.reply_route:
        yield _by_route(path, resources)
    elif path.entry and not path.receiver:
        # Another router's subnet may have the address that the asker means.
        for port in resources.ports_at(address, 1, path.port):
            yield Note(
                UNKNOWN,
                f'Port {port.id} has {address}, but this router has no '
                'interface on its subnet. If you mean that port, give its id.',
            )


def _on_subnet(
    path: Path, address: str, subnet: Subnet, resources: Resources
) -> Note:
    where = f'{address} is on subnet {subnet.id}'
    if path.is_astray:
        return Note(
            BROKEN,
            f'For the sender, {where}, which is not that of the receiver.',
        )
    if receiver := path.receiver:
        whose = f'{kinds.noun(receiver.kind)} {receiver.id}'
        return Note(OK, f'{where}, and leads to {whose}.')
    if id := resources.holder(subnet.id, address):
        words = f'Port {id} has {address}. The packet is not followed there.'
        return Note(UNKNOWN, words)
    if not resources.is_complete or resources.may_answer(subnet, address):
        words = 'but no port that you can see has it. Something else may.'
        return Note(UNKNOWN, f'{where}, {words}')
    return Note(BROKEN, f'{where}, but no port has it.')


def _by_route(path: Path, resources: Resources) -> Note:
    assert path.entry and path.reply_route
    route = path.reply_route
    words = f"It follows the router's route {route}."
    if resources.is_complete and not any(
        resources.may_answer(subnet, route.nexthop)
        for subnet in path.entry.subnets.values()
    ):
        return Note(BROKEN, f'{words} No port has that next hop.')
    return Note(UNKNOWN, f'{words} That address may pass it on.')


def _translation(path: Path, destination: str) -> Note:
    if outer := path.translated_address:
        return Note(OK, f'It leaves the router with the source {outer}.')
    if path.version == 6:
        return Note(
            OK, f'It leaves the router with the source {path.address}.'
        )
    words = (
        'The router has SNAT off and the port has no floating IP, so the '
        f'packet leaves with the source {path.address}.'
    )
    # A subnet pool suggests that the physical network knows the subnet.
    may_be_routed = path.returns_to_router or (
        path.subnet and path.subnet.subnetpool_id
    )
    is_lost = _is_private(path.address) and not _is_private(destination)
    if is_lost and not (may_be_routed or path.near_subnet):
        words += (
            ' No reply comes from the Internet to a private address. Turn '
            'SNAT on, or give the port a floating IP.'
        )
        return Note(BROKEN, words)
    return Note(UNKNOWN, f'{words} The reply needs a route back to it.')


def _is_private(address: str | None) -> bool:
    return any(ips.contains(p, address) for p in _PRIVATE)
