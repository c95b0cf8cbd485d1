"""This module adds what Nova says of a port's server to the port's step."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import commands
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.diagnose import evidence as checks
from neutron_consistency.diagnose.evidence import Evidence
from neutron_consistency.diagnose.path import Path
from neutron_consistency.diagnose.path import named
from neutron_consistency.diagnose.steps import BROKEN
from neutron_consistency.diagnose.steps import UNKNOWN
from neutron_consistency.diagnose.steps import Note

_SILENT = (
    'PAUSED',
    'SHELVED',
    'SHELVED_OFFLOADED',
    'SHUTOFF',
    'SOFT_DELETED',
    'SUSPENDED',
)
# The port may carry traffic in spite of these.
_HARMLESS = (checks.STALE_MIGRATION, checks.SHELVED_HOST)


def guess(port: ports.Port, has_host: bool) -> Note:
    """Return what Neutron alone suggests about a port that is not up."""
    if not has_host:
        words = f'{named(port)} is unbound: it is attached to no server.'
        return Note(BROKEN, words)
    words = f'Its status is {port.status}: its server may be stopped, or gone.'
    return Note(UNKNOWN, words)


def ask_nova(cloud: Cloud, path: Path) -> Note | None:
    """Return what Nova says of the server of a port that is not up."""
    port, nova = path.port, cloud.authority('nova')
    if not (
        port
        and path.binding
        and not (path.binding.has_host and port.status == terms.ACTIVE)
        and server_ports.names_a_server(port.device_owner, port.device_id)
    ):
        return None
    state, says = UNKNOWN, f'server {port.device_id}'
    try:
        if not nova.is_configured:
            return None
        server = nova.server(port.device_id)
    except exceptions.Unknown as error:
        says = f'The state of {says} is unknown. {text.printable(error)}'
    else:
        if not server:
            says = f'Nova answers 404 for {says}.'
        elif port.mac_address.lower() not in server.macs:
            says = f'Nova does not show it as a NIC of {says}.'
        else:
            says = f'Nova shows {says} as {server.status}.'
            state = BROKEN if server.status in _SILENT else UNKNOWN
    if not path.binding.has_host:
        return Note(BROKEN, f'{named(port)} has no host. {says}')
    return Note(state, f'Its status is {port.status}. {says}')


def refined(path: Path, evidence: Evidence, notes: list[Note]) -> list[Note]:
    """Return the step's notes, with answers in place of its guesses."""
    port, binding = path.port, path.binding
    if not (port and binding):
        return notes
    found = list(_findings(evidence, binding.port_id))
    if found:
        # Only the check knows whether a rebind is safe, and on which host.
        rebind = commands.UNBIND_PORT(binding.port_id).then(
            commands.BIND_PORT(binding.host, binding.port_id)
        )
        notes = [n._replace(fix=None) if n.fix == rebind else n for n in notes]
    guessed = guess(port, binding.has_host)
    if evidence.of_server:
        notes = [evidence.of_server if n == guessed else n for n in notes]
    elif any(note.state == BROKEN for note in found):
        notes = [note for note in notes if note != guessed]
    return [*found, *notes, *evidence.gaps(*checks.OF_SERVERS)]


def _findings(evidence: Evidence, port_id: str) -> Iterator[Note]:
    for found in evidence.findings(*checks.OF_SERVERS):
        if found.resource_id != port_id:
            continue
        if found.check == checks.INACTIVE:
            bindings = evidence.ask(ports.bindings, port_id)
            if all(each.status != terms.ACTIVE for each in bindings):
                yield evidence.note(found, BROKEN)
        elif found.check == checks.VIRTUAL:
            # The finding has a row once OVN has changed the port's type.
            yield evidence.note(found, BROKEN if found.row else UNKNOWN)
        else:
            is_harmless = found.check in _HARMLESS
            yield evidence.note(found, UNKNOWN if is_harmless else BROKEN)
