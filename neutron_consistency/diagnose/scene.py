"""What each step judges by."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.diagnose import agents
from neutron_consistency.diagnose import rules
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.binding import Binding
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.steps import Note

# We never offer to cure a symptom by deleting a resource.
_DELETES = ('delete', 'unlabel')
# These put back what a port in use needs.
_HARMLESS = ('link', 'restore')


class Scene(NamedTuple):
    db: sql.Connection
    path: Path
    evidence: Evidence
    # Both are None if the path has no port.
    binding: Binding | None
    filter: rules.Filter | None

    @property
    def is_bare_metal(self) -> bool:
        return bool(self.binding and self.binding.vnic_type == 'baremetal')

    def find_agents(self, *conditions: sql.Condition) -> list[agents.Agent]:
        return agents.find(self.db, self.evidence.conf, *conditions)

    def agents_on(self, type: str, *hosts: str) -> list[agents.Agent]:
        return agents.on_hosts(self.db, self.evidence.conf, type, *hosts)

    def report(self, found: Finding, state: str) -> Note:
        """A finding, with its repair."""
        if found.id in self.evidence.doubtful:
            words = 'This may be over: the path has changed meanwhile.'
            state = state if state == steps.OK else steps.UNKNOWN
            return Note(state, f'{found.detail} {words}')
        words = f'Finding {found.id} ({found.check}): {found.description}'
        verbs = [
            verb
            for verb in found.verbs
            if verb not in _DELETES
            # Of a router's port, this one detaches it.
            and (verb != 'remove' or found.check.startswith('ovn-'))
            and (verb in _HARMLESS or not found.may_be_in_use)
        ]
        if found.is_dismissed or not verbs:
            return Note(state, words)
        command = found.command(self.evidence.command_line, verbs[0])
        words = f'{words} {steps.REPAIR_IT} {command}'
        fix = steps.Fix(command) if state != steps.OK else None
        return Note(state, words, None, fix)

    def reports(self, state: str, *checks: str) -> Iterator[Note]:
        return (self.report(f, state) for f in self.evidence.of(*checks))

    def unread(self, *checks: str) -> Iterator[Note]:
        if why := self.evidence.why_unread(*checks):
            why = f'A check did not run: {why.rstrip(".")}.'
            yield Note(steps.UNKNOWN, why)
