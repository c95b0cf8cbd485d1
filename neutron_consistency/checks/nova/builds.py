"""A running server has no port that its own build left over."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import nics
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.own.finding import Finding


class AbandonedCreate(evidence.ServerPortCheck):
    """Nova gave up waiting for a port's create, and made another."""

    name = 'port-abandoned-create'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        scan.prove('nova')
        unclaimed = scan.ports(server_ports.MAY_BE_UNCLAIMED, nics.HAS_SIBLING)
        for nic in nics.read(scan, unclaimed):
            yield from self._judge(scan, nic)
        yield from nics.since_bound_by_nova(self, scan, self._was_abandoned)

    def _was_abandoned(self, nic: nics.Nic, sibling: nics.Nic) -> str | None:
        if (
            nics.replaces(sibling, nic, nic.history.born_at)
            and sibling.history.claimed_at_birth
            and not nic.history.claimed_at_birth
        ):
            return (
                'was not claimed by the request that created it, which went '
                f'on to create and claim port {sibling.port.id}.'
            )
        return None

    def _judge(self, scan: base.Scan, nic: nics.Nic) -> Iterator[Finding]:
        port, siblings = nic.port, nics.siblings_of(scan, nic.port)
        if nic.host or nic.history.claimed or not siblings:
            return
        server = nics.settled_server(scan, port)
        if server and port.mac_address.lower() not in server.macs:
            yield nics.report(
                self,
                scan,
                nic,
                nic.history.born_at,
                siblings,
                server,
                lambda successor: (
                    f'Port {port.id} names server {port.device_id}, but was '
                    'never claimed. The server is settled, has port '
                    f'{successor} on that network, and does not show this '
                    "port's MAC."
                ),
                actions.DeletePort(port),
            )


class Rescheduled(evidence.ServerPortCheck):
    """A build failed on one host, and the next host made new ports."""

    name = 'port-rescheduled'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        scan.prove('nova')
        for nic, siblings in nics.suspects(scan):
            if nic.host and {s.host for s in siblings} - {'', nic.host}:
                yield from self._judge(scan, nic)
        yield from nics.since_bound_by_nova(self, scan, self._was_left)

    def _was_left(self, nic: nics.Nic, sibling: nics.Nic) -> str | None:
        first, second = nic.history.first_host, sibling.history.first_host
        # Nova creates all the NICs of one build before it binds any.
        if (
            nics.replaces(sibling, nic, nic.history.bound_at)
            and second not in (None, first)
            # They began on two hosts, and Nova has since moved the first.
            and nic.host == sibling.host
        ):
            return (
                f'was first bound to {first}. Then the same request created '
                f'port {sibling.port.id}, and bound that to {second}.'
            )
        return None

    def _judge(self, scan: base.Scan, nic: nics.Nic) -> Iterator[Finding]:
        port = nic.port
        server = nics.settled_server(scan, port)
        if not server or nic.host in ('', server.host):
            return
        successors = [
            sibling
            for sibling in nics.siblings_of(scan, port)
            if sibling.host == server.host
            and _is_not_older(sibling.port, port)
        ]
        if (
            successors
            and nic.history.first_host in (None, nic.host)
            and {nic.host, server.host}
            <= scan.authority('nova').build_hosts(server.id)
            and not scan.authority('nova').migrations(server.id)
            # A migration may have begun, or the cell gone down, meanwhile.
            and scan.authority('nova').server(server.id) == server
        ):
            delete, unbind = actions.DeletePort(port), actions.UnbindPort(port)
            yield nics.report(
                self,
                scan,
                nic,
                nic.history.bound_at,
                successors,
                server,
                lambda successor: (
                    f'Port {port.id} is bound to {nic.host}, where the build '
                    f'of server {server.id} failed. The server was built on '
                    f'{server.host} with port {successor}, and has never '
                    'migrated.'
                ),
                *([unbind] if nic.history.supplied else [delete, unbind]),
            )


def _is_not_older(port: ports.Port, other: ports.Port) -> bool:
    if not (port.created_at and other.created_at):
        return False
    return port.created_at >= other.created_at
