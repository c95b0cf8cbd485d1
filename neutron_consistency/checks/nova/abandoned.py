"""A running server has no port whose create Nova gave up on."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import nics
from neutron_consistency.clients import nova
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.db.neutron import server_ports


class AbandonedCreate(evidence.ServerPortCheck):
    """Nova gave up waiting for a port's create, and made another."""

    name = 'port-abandoned-create'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        scan.prove('nova')
        for port in scan.ports(
            server_ports.MAY_BE_UNCLAIMED, nics.has_sibling()
        ):
            nic = nics.nic_of(scan, port)
            siblings = nics.siblings_of(scan, port)
            if nic.host or nic.history.claimed or not siblings:
                continue
            server = nics.settled_server(scan, port)
            if server and port.mac_address.lower() not in server.macs:
                yield self._report(scan, nic, siblings, server)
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

    def _report(
        self,
        scan: base.Scan,
        nic: nics.Nic,
        siblings: list[nics.Nic],
        server: nova.Server,
    ) -> finding.Finding:
        port = nic.port
        retries = [
            s for s in siblings if nics.replaces(s, nic, nic.history.born_at)
        ]
        successor = (retries or siblings)[0].port
        plugged = nics.may_be_plugged(server, port, successor)
        return self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} names server {port.device_id}, but was never '
                f'claimed. The server is settled, has port {successor.id} on '
                "that network, and does not show this port's MAC.",
                nics.order(nic, bool(retries)),
            ),
            actions.DeletePort(port),
            repair_class=constants.SAFE
            if retries and not plugged
            else constants.APPROVAL,
            vouched=bool(retries),
        ).warning(plugged)
