"""Follows a packet, step by step."""

from __future__ import annotations

from typing import Callable, Iterator

from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.diagnose import binding
from neutron_consistency.diagnose import dhcp
from neutron_consistency.diagnose import floating_ip
from neutron_consistency.diagnose import groups
from neutron_consistency.diagnose import interface
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import path as paths
from neutron_consistency.diagnose import port
from neutron_consistency.diagnose import router
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.scene import Scene
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref
from neutron_consistency.diagnose.steps import Step
from neutron_consistency.explain import findings

UNSEEN = (
    'Not looked at: the sender, the guest, the physical network, and any '
    'firewall service.'
)
_NOT_REACHED = Note(steps.UNKNOWN, 'The path does not lead this far.', ())


def walk(
    read: findings.Read,
    kind: str,
    id: str,
    packet: Packet,
    evidence: Evidence,
    tenant: str | None = None,
) -> list[Step]:
    """:raises UsageError: if there is no such resource.

    :param tenant: the project that asks, unless an operator does.
    """
    bound = seen = None
    with read() as db:
        path = tracing.find(db, kind, id, packet)
        if path.port:
            bound = binding.read(db, path.port, path.address)
            seen = rules.read(db, evidence.conf, path, tenant)
    # With no transaction open, as it may call OVN.
    evidence.gather(path, _ids(path, seen), bound.host if bound else None)
    with read() as db:
        return list(_steps(Scene(db, path, evidence, bound, seen)))


def _steps(scene: Scene) -> Iterator[Step]:
    path = scene.path

    def step(
        name: str, kind: paths.Kind, judge: Callable[[Scene], Iterator[Note]]
    ) -> Step:
        """:param kind: of the resource without which it is not reached."""
        if not path.row(kind):
            return Step(name, None, [_NOT_REACHED])
        return Step(name, path.ref(kind), list(judge(scene)))

    if path.floating_ip or floating_ip.is_needed(path):
        ref = path.ref('floating-ip') if path.floating_ip else None
        yield Step(steps.FLOATING_IP, ref, list(floating_ip.judge(scene)))
    if path.floating_ip and path.port and not path.router:
        yield Step(steps.ROUTER, None, list(router.judge(scene)))
    elif path.floating_ip or path.router:
        yield step(steps.ROUTER, 'router', router.judge)
    yield step(steps.INTERFACE, 'subnet', interface.judge)
    yield step(steps.PORT, 'port', port.judge)
    yield step(steps.DHCP, 'subnet', dhcp.judge)
    yield step(steps.GROUPS, 'port', groups.judge)
    if scene.evidence.has_ovn:
        yield _in_ovn(scene)


def _in_ovn(scene: Scene) -> Step:
    notes = list(ovn.judge(scene))
    if not scene.path.address:
        notes = [n for n in notes if n.state != steps.OK] or [_NOT_REACHED]
    return Step(steps.OVN, scene.path.asked, notes)


def _ids(path: paths.Path, seen: rules.Filter | None) -> dict[str, set[str]]:
    """By kind, as a narrow scan takes them."""
    refs = (
        [Ref('security-group', group.id) for group in seen.groups]
        if seen
        else []
    )
    refs += [rule.remote for rule in seen.near if rule.remote] if seen else []
    ids: dict[str, set[str]] = {
        kinds.FLOATING_IP: {path.floating_ip.id}
        if path.floating_ip
        else set(),
        'router': {path.router.id} if path.router else set(),
        'port': {each.id for each in path.ports},
        'network': {each.network_id for each in path.ports},
        'subnet': {path.subnet.id} if path.subnet else set(),
        kinds.SECURITY_GROUP: set(),
        kinds.ADDRESS_GROUP: set(),
    }
    for ref in refs:
        ids[ref.kind].add(ref.id)
    # An interface that has lost its row is no leg, but has a finding.
    for link in path.router.ports if path.router and path.subnet else ():
        if link.role in terms.INTERFACE_OWNERS and ids['subnet'] & {
            *link.cidrs
        }:
            ids['port'].add(link.port.id)
    return ids
