"""This module gives a tenant a diagnosis that reveals nothing hidden.

The steps are judged only by what the token can see. All else may change one
step, which then says to ask the operator. That step is chosen without the
packet, so a tenant cannot map a hidden network by trying many sources.
"""

from __future__ import annotations

from neutron_consistency.common import shell
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Ref
from neutron_consistency.diagnose.steps import Step
from neutron_consistency.diagnose.stored import Stored
from neutron_consistency.tenants import subject
from neutron_consistency.tenants.permission import Permission
from neutron_consistency.tenants.resources import TenantResources
from neutron_consistency.tenants.viewer import Viewer

_HIDDEN = {
    steps.BROKEN: 'Something that you cannot see is broken here.',
    steps.UNKNOWN: 'Part of this step is not known.',
}


def diagnose(
    viewer: Viewer, evidence: Stored, asked: Ref, packet: Packet
) -> list[Step]:
    own = TenantResources(evidence.read, evidence.conf, viewer)
    whole = Resources(evidence.read, evidence.conf)
    path = tracing.find(own, asked, packet)
    ask = subject.ask_operator(asked.id)
    shown = {
        step.name: step._replace(
            notes=[_permitted(viewer, note, ask) for note in step.notes]
        )
        for step in walk.walk(path, own, None)
    }
    if evidence.has_ovn:
        evidence.read_last_scan(path)
        notes = [*ovn.of_last_scan(evidence)]
        unread = Note(steps.UNKNOWN, 'No scan has read OVN.')
        shown[walk.OVN] = Step(walk.OVN, asked, notes or [unread])

    if _fix_may_harm(shown[walk.INTERFACE], path, whole):
        hidden = Note(steps.UNKNOWN, f'{_HIDDEN[steps.UNKNOWN]} {ask}')
        shown[walk.INTERFACE] = shown[walk.INTERFACE]._replace(notes=[hidden])
    elif worst := _worst_hidden(shown, path, own, whole, evidence):
        step = shown.get(worst.name, Step(worst.name, None, []))
        hidden = Note(worst.state, f'{_HIDDEN[worst.state]} {ask}')
        shown[worst.name] = step._replace(notes=[*step.notes, hidden])
    return [shown[each.name] for each in walk.STEPS if each.name in shown]


def _permitted(viewer: Viewer, note: Note, ask: str) -> Note:
    """Return the note without any command that the tenant may not run."""
    note = note._replace(suggestion=None)
    if not isinstance(note.fix, shell.Command):
        return note._replace(fix=None)
    fix = note.fix.in_project(None)
    if Permission(viewer).may_run(fix):
        return note._replace(fix=fix)
    words = f'{note.text} The fix is not one that you may make. {ask}'
    return note._replace(text=words, fix=None)


def _fix_may_harm(interface: Step, path: Path, whole: Resources) -> bool:
    """Return whether the fix would take traffic from a hidden next hop."""
    subnet, hop = path.subnet, path.next_hop
    if not (interface.command and subnet and hop):
        return False
    is_router = path.interface and hop in dict(path.interface.addresses)
    is_for_sure = interface.state == steps.BROKEN
    return is_for_sure and not is_router and whole.may_answer(subnet, hop)


def _worst_hidden(
    shown: dict[str, Step],
    path: Path,
    own: Resources,
    whole: Resources,
    evidence: Stored,
) -> Step | None:
    """Return the worst step that is worse than the tenant can tell."""
    visible = walk.walk(tracing.without_packet(own, path), own, None)
    known = [*visible, *shown.values()]

    def is_news(step: Step) -> bool:
        states = (each.state for each in known if each.name == step.name)
        told = max(map(steps.severity, states), default=0)
        return steps.severity(step.state) > told

    every = walk.walk(tracing.without_packet(whole, path), whole, evidence)
    news = filter(is_news, every)
    return max(news, key=lambda s: steps.severity(s.state), default=None)
