"""A running server has no port whose create Nova gave up on."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import nics
from neutron_consistency.db.neutron import server_ports


class AbandonedCreate(evidence.ServerPortCheck):
    """Nova gave up waiting for a port's create, and made another."""

    name = 'port-abandoned-create'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        scan.prove('nova')
        unclaimed = scan.ports(server_ports.MAY_BE_UNCLAIMED, nics.HAS_SIBLING)
        for nic in nics.read(scan, unclaimed):
            yield from self._judge(scan, nic)
        yield from nics.adopted(self, scan, self._was_abandoned)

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

    def _judge(
        self, scan: base.Scan, nic: nics.Nic
    ) -> Iterator[finding.Finding]:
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
