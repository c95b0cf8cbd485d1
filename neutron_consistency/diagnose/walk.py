"""This module lists the steps of a diagnosis, and judges each of them.

A step has two halves. `from_api` judges what Neutron's API shows, and may read
only the path and its `Resources`. `from_backend` judges hosts, agents and
findings, which only an operator may see.
"""

from __future__ import annotations

from typing import Any, Callable, Iterable, NamedTuple, Sequence

from neutron_consistency.common import kinds
from neutron_consistency.diagnose import dhcp
from neutron_consistency.diagnose import floating_ip
from neutron_consistency.diagnose import groups
from neutron_consistency.diagnose import interface
from neutron_consistency.diagnose import onward
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import port
from neutron_consistency.diagnose import router
from neutron_consistency.diagnose import server
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose import way_out
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Step

INTERFACE, PORT, OVN = 'interface', 'port', 'ovn'
_SENDER = 'sender-'
UNSEEN = (
    'Not looked at: the guest, the physical network, a sender outside the '
    'cloud, and a firewall outside OVN.'
)


class StepType(NamedTuple):
    # This name is a public word.
    name: str
    # The step is about the path's resource of this kind, or else about the
    # resource that was asked for.
    kind: str | None
    from_api: Callable[[Path, Resources], Iterable[Note]] | None
    from_backend: Callable[[Path, Evidence], Iterable[Note]] | None
    # This says whether a path has the step.
    applies: Callable[[Path, Resources], bool] = lambda path, resources: True


# The steps are in the order in which an inbound packet meets them.
STEPS = (
    StepType('way-out', None, way_out.from_api, None, way_out.applies),
    StepType(
        'floating-ip',
        kinds.FLOATING_IP,
        floating_ip.from_api,
        floating_ip.from_backend,
        floating_ip.applies,
    ),
    StepType(
        'router',
        kinds.ROUTER,
        router.from_api,
        router.from_backend,
        router.applies,
    ),
    StepType(
        INTERFACE, kinds.SUBNET, interface.from_api, interface.from_backend
    ),
    StepType(PORT, kinds.PORT, port.from_api, port.from_backend),
    StepType('dhcp', kinds.SUBNET, dhcp.from_api, dhcp.from_backend),
    StepType('security-groups', kinds.PORT, groups.from_api, None),
    StepType(OVN, None, None, ovn.from_backend, ovn.applies),
)


def walk(
    path: Path, resources: Resources, evidence: Evidence | None
) -> list[Step]:
    """Judge each step. Without evidence, judge only what the API shows."""
    if evidence:
        if holder_id := path.is_virtual and evidence.holder(path):
            tracing.follow(resources, path, holder_id)
        evidence.gather(path)
    return [
        Step(
            each.name,
            path.ref(each.kind),
            _notes(each, path, resources, evidence),
        )
        for each in STEPS
        if (evidence or each.from_api) and each.applies(path, resources)
    ]


def along(
    paths: Sequence[Path], judge: Callable[[Path], list[Step]]
) -> list[Step]:
    """Return the steps of each path, in the order of the packet's journey."""
    *names, last = (each.name for each in STEPS)
    at = names.index(PORT)
    outward = [*names[at:], *reversed(names[:at]), last]
    found = []
    for path in paths:
        own = judge(path)
        if path.packet.is_outbound:
            own.sort(key=lambda step: outward.index(step.name))
            own = [step._replace(name=_SENDER + step.name) for step in own]
        found += own
    return found


def public(
    found: list[Step], paths: Sequence[Path], evidence: Evidence | None
) -> dict[str, Any]:
    """Return the diagnosis as the REST API gives it."""
    is_broken = any(step.state == steps.BROKEN for step in found)
    return {
        'consistency_diagnosis': [step.public() for step in found],
        'unseen': UNSEEN,
        'verdict': steps.verdict(found),
        'next': None if is_broken else onward.advice(paths, evidence),
        # The details quote these command lines.
        'commands': sorted({line for step in found for line in step.quoted}),
    }


def _notes(
    step: StepType, path: Path, resources: Resources, evidence: Evidence | None
) -> list[Note]:
    if step.kind in path.hidden:
        return [Note(UNKNOWN, f'You cannot see the {step.kind} on the path.')]
    notes = list(step.from_api(path, resources)) if step.from_api else []
    if evidence:
        notes = [ovn.doubted(path, evidence, note) for note in notes]
        notes += step.from_backend(path, evidence) if step.from_backend else ()
        if step.name == PORT:
            notes = server.refined(path, evidence, notes)
    return notes or [Note(UNKNOWN, 'The path does not lead this far.')]
