"""This module gives a tenant a diagnosis that reveals nothing hidden.

The steps are judged only by what the token can see. All else may change one
step, which then says to ask the operator. That step is chosen without the
packet, so a tenant cannot map a hidden network by trying many sources.
"""

from __future__ import annotations

from neutron_consistency.common import kinds
from neutron_consistency.common import shell
from neutron_consistency.diagnose import new_rule
from neutron_consistency.diagnose import ovn
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import tracing
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Note
from neutron_consistency.diagnose.steps import Step
from neutron_consistency.diagnose.stored import Stored
from neutron_consistency.tenants import permission
from neutron_consistency.tenants import subject
from neutron_consistency.tenants.resources import TenantResources
from neutron_consistency.tenants.viewer import Viewer

_HIDDEN = {
    steps.BROKEN: 'Something that you cannot see is broken here.',
    steps.UNKNOWN: 'Part of this step is not known.',
}


def diagnose(viewer: Viewer, evidence: Stored, path: Path) -> list[Step]:
    """:param path: It must have been traced with the tenant's resources."""
    own = TenantResources(evidence.read, evidence.conf, viewer)
    whole = Resources(evidence.read, evidence.conf)
    asked = path.asked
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

    if unsafe := [
        s for s in shown.values() if _fix_may_harm(s, path, own, whole)
    ]:
        for step in unsafe:
            # A hidden next hop may well pass the packet on.
            state = (
                steps.UNKNOWN if step.name == walk.INTERFACE else step.state
            )
            hidden = Note(state, f'{_HIDDEN[state]} {ask}')
            shown[step.name] = step._replace(notes=[hidden])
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
    if permission.Permission(viewer).may_run(fix):
        return note._replace(fix=fix)
    words = f'{note.text} The fix is not one that you may make. {ask}'
    return note._replace(text=words, fix=None)


def _fix_may_harm(
    step: Step, path: Path, own: Resources, whole: Resources
) -> bool:
    """Return whether the step's fix would touch something that is hidden."""
    fix, subnet, hop = step.cause.fix, path.subnet, path.next_hop
    if not isinstance(fix, shell.Command) or step.state != steps.BROKEN:
        return False
    if step.name == walk.INTERFACE and subnet and hop:
        is_router = path.interface and hop in dict(path.interface.addresses)
        return not is_router and whole.may_answer(subnet, hop)
    # An admin may have shared the tenant's group, or given it to other ports.
    most = new_rule.MOST_COUNTED + 1
    return any(
        whole.is_shared(id)
        or whole.count_ports(id, most) != own.count_ports(id, most)
        for kind, id in permission.resources(fix)
        if kind == kinds.SECURITY_GROUP
    )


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
