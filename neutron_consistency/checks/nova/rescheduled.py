"""A running server has no port on a host where its build failed."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import nics
from neutron_consistency.clients import nova
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t

_other_binding = t.bindings.alias('other_binding')


class Rescheduled(evidence.ServerPortCheck):
    """A build failed on one host, and the next host made new ports."""

    name = 'port-rescheduled'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        scan.prove('nova')
        bound_apart = ports.has(
            t.bindings.c.port_id,
            t.bindings.c.status == terms.ACTIVE,
            t.bindings.c.host != '',
            nics.has_sibling(
                sql.exists(
                    _other_binding,
                    _other_binding.c.port_id == nics.SIBLING.c.id,
                    _other_binding.c.status == terms.ACTIVE,
                    _other_binding.c.host != '',
                    _other_binding.c.host != t.bindings.c.host,
                )
            ),
        )
        for port in scan.ports(server_ports.MAY_BE_CLAIMED, bound_apart):
            yield from self._judge(scan, nics.nic_of(scan, port))
        yield from nics.adopted(self, scan, self._was_left)

    def _was_left(self, nic: nics.Nic, sibling: nics.Nic) -> str | None:
        first, second = nic.history.first_host, sibling.history.first_host
        # Nova creates all the NICs of one build before it binds any.
        if (
            nics.replaces(sibling, nic, nic.history.bound_at)
            and second not in (None, first)
            and nic.host == sibling.host
        ):
            return (
                f'was first bound to {first}. Then the same request created '
                f'port {sibling.port.id}, and bound that to {second}.'
            )
        return None

    def _judge(
        self, scan: base.Scan, nic: nics.Nic
    ) -> Iterator[finding.Finding]:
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
            yield self._report(scan, nic, successors, server)

    def _report(
        self,
        scan: base.Scan,
        nic: nics.Nic,
        successors: list[nics.Nic],
        server: nova.Server,
    ) -> finding.Finding:
        port = nic.port
        proven = [
            s
            for s in successors
            if nics.replaces(s, nic, nic.history.bound_at)
        ]
        successor = (proven or successors)[0].port
        plugged = nics.may_be_plugged(server, port, successor)
        delete, unbind = actions.DeletePort(port), actions.UnbindPort(port)
        offers = (unbind,) if nic.history.supplied else (delete, unbind)
        return self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} is bound to {nic.host}, where the build of '
                f'server {server.id} failed. The server was built on '
                f'{server.host} with port {successor.id}, '
                'and has never migrated.',
                nics.order(nic, bool(proven)),
            ),
            *offers,
            repair_class=constants.SAFE
            if proven and not plugged
            else constants.APPROVAL,
            vouched=bool(proven),
        ).warning(plugged)


def _is_not_older(port: ports.Port, other: ports.Port) -> bool:
    if not (port.created_at and other.created_at):
        return False
    return port.created_at >= other.created_at
