"""A port has one binding, and binding levels only where it is bound."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import bindings as actions
from neutron_consistency.actions import port_gate
from neutron_consistency.actions import rebinding
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import evidence
from neutron_consistency.checks.nova import placing
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_IS_ORPHAN = ~actions.is_bound_on(t.levels.c.port_id, t.levels.c.host)


def _can_ask_nova(scan: base.Scan, port: ports.Port) -> bool:
    return bool(
        port.device_owner
        and server_ports.names_a_server(port.device_owner, port.device_id)
        and scan.authority('nova').is_configured
    )


class StaleInactive(base.PortCheck):
    """An inactive binding lasts only as long as a migration."""

    name = 'binding-stale-inactive'
    explains = evidence.OF_ANY_SERVER | {port_gate.Sign.MIGRATING}

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_ml2(scan.conf)
        inactive = t.bindings.c.status == terms.INACTIVE
        failure = None
        for port in scan.ports_with(t.bindings.c.port_id, inactive):
            bindings = scan.db.ask(ports.bindings, port.id)
            active = ports.active_host(bindings)
            has_active = any(b.status == terms.ACTIVE for b in bindings)
            hosts = [b.host for b in bindings if b.status == terms.INACTIVE]
            settled, cure = False, None
            try:
                if not failure and has_active:
                    settled = self._is_settled(scan, port, active)
                elif not failure:
                    cure = self._activation(scan, port)
            except exceptions.Unknown as error:
                failure = error  # The rows are still worth reporting.
            for host in hosts:
                if cure and cure.host == host:
                    yield cure
                else:
                    yield self._report(scan, port, host, has_active, settled)
        if failure:
            raise failure

    def _is_settled(
        self, scan: base.Scan, port: ports.Port, host: str
    ) -> bool:
        if not _can_ask_nova(scan, port):
            return False
        nova = scan.authority('nova')
        scan.prove('nova')
        server = nova.server(port.device_id)
        return bool(
            server
            and server.is_settled
            and server.host == host
            # Its device_id may name another server than the one that has it.
            and port.mac_address.lower() in server.macs
            and all(nova.migrations(server.id))
            # A migration may have begun, or the cell gone down, meanwhile.
            and nova.server(server.id) == server
        )

    def _activation(self, scan: base.Scan, port: ports.Port) -> Finding | None:
        """Return the finding of a port that has lost its active binding."""
        placed = _can_ask_nova(scan, port) and placing.confirm(scan, port)
        if not (placed and placed.server.host) or placed.active:
            return None
        host, port = placed.server.host, placed.port
        binding = placed.binding_on(host) or placed.bindings[0]
        obstacle = placing.obstacle(scan, placed, binding)
        offer = rebinding.Activate(port, binding.host, host)
        found = self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} has only an inactive binding, on '
                f'{binding.host}, so each update of it fails. Nova shows '
                f'server {port.device_id} on {host}, with no migration under '
                'way.',
                obstacle,
            ),
            *([] if obstacle else [offer]),
            identity=(binding.host,),
            repair_class=constants.APPROVAL,
            row=binding.host,
        )
        return placing.tied(found, placed)._replace(host=binding.host)

    def _report(
        self,
        scan: base.Scan,
        port: ports.Port,
        host: str,
        has_active: bool,
        settled: bool,
    ) -> Finding:
        offers = [actions.DeleteInactiveBinding(port.id, host, port.revision)]
        if not has_active:
            offers = []
            proof = (
                'It has no active one, so each update of it fails. Only a '
                'settled server in Nova can show which host is right.'
            )
        elif settled:
            proof = (
                f'Nova shows server {port.device_id} settled on the active '
                "binding's host, with no migration under way."
            )
        else:
            proof = 'Make sure that no migration is in flight.'
        return self.port_finding(
            scan,
            port,
            f'Port {port.id} has an inactive binding on {host}. {proof}',
            *offers,
            identity=(host,),
            repair_class=constants.SAFE if settled else constants.APPROVAL,
            vouched=settled,
            row=host,
        )._replace(host=host)


class OrphanLevel(base.PortCheck):
    """Binding levels belong to a binding, ordinary or distributed."""

    name = 'binding-orphan-level'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_ml2(scan.conf)
        for port in scan.ports_with(t.levels.c.port_id, _IS_ORPHAN):
            hosts = sql.select(t.levels.c.host).where(
                t.levels.c.port_id == port.id, _IS_ORPHAN
            )
            for (host,) in scan.db.fetch(hosts.distinct()):
                yield self.port_finding(
                    scan,
                    port,
                    f'Port {port.id} has binding levels on {host}, but no '
                    'binding there.',
                    actions.RemoveLevels(port.id, host),
                    identity=(host,),
                    row=host,
                )._replace(host=host)


class Missing(base.PortCheck):
    """Every port has a binding, if only an unbound one."""

    name = 'binding-missing'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_ml2(scan.conf)
        for port in scan.ports(
            ~ports.has(t.bindings.c.port_id),
            ~ports.has(t.distributed_bindings.c.port_id),
        ):
            yield self.port_finding(
                scan,
                port,
                f'Port {port.id} has no binding, so it cannot be updated, '
                'nor in some releases deleted.',
                actions.RestoreBinding(port.id, port.revision),
            )
