"""A port has one binding, and binding levels only where it is bound."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency import constants
from neutron_consistency import deployment
from neutron_consistency import exceptions
from neutron_consistency import finding
from neutron_consistency.checks import base
from neutron_consistency.checks import nova_evidence
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.repairs import bindings as repairs

_IS_ORPHAN = ~repairs.is_bound_on(t.levels.c.port_id, t.levels.c.host)


class StaleInactive(base.PortCheck):
    """An inactive binding lasts only as long as a migration."""

    name = constants.BINDING_STALE_INACTIVE

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_ml2(scan.conf)
        inactive = t.bindings.c.status == ports.INACTIVE
        failure = None
        for port in scan.ports(ports.has(t.bindings.c.port_id, inactive)):
            with scan.db.read() as db:
                bindings = ports.bindings(db, port.id)
            active = ports.active_host(bindings)
            try:
                settled = not failure and self._is_settled(scan, port, active)
            except exceptions.Unknown as error:
                failure, settled = error, False  # the rows are still a fact
            has_active = any(b.status == ports.ACTIVE for b in bindings)
            for binding in bindings:
                if binding.status == ports.INACTIVE:
                    yield self._report(
                        scan, port, binding.host, has_active, settled
                    )
        if failure:
            raise failure

    def _is_settled(
        self, scan: base.Scan, port: ports.Port, host: str
    ) -> bool:
        if not (scan.nova.is_configured and nova_evidence.is_claimed(port)):
            return False
        nova_evidence.prove_privilege(scan)
        server = scan.nova.server(port.device_id)
        return bool(
            server
            and server.is_settled
            and server.host == host
            and all(scan.nova.migrations(server.id))
            # A migration may have begun, or the cell gone down, meanwhile.
            and scan.nova.server(server.id) == server
            and not nova_evidence.caution(scan, port, migrating_ok=True)
        )

    def _report(
        self,
        scan: base.Scan,
        port: ports.Port,
        host: str,
        has_active: bool,
        settled: bool,
    ) -> finding.Finding:
        actions = [repairs.DeleteInactiveBinding(port.id, host, port.revision)]
        if not has_active:
            actions = []
            evidence = (
                'It has no active one, so this may be where it runs: ask Nova.'
            )
        elif settled:
            evidence = (
                f'Nova shows server {port.device_id} settled on the active '
                "binding's host, with no migration under way."
            )
        else:
            evidence = 'Make sure that no migration is in flight.'
        return self.port_finding(
            scan,
            port,
            f'Port {port.id} has an inactive binding on {host}. {evidence}',
            *actions,
            identity=(host,),
            repair=constants.SAFE if settled else constants.APPROVAL,
        )


class OrphanLevel(base.PortCheck):
    """Binding levels belong to a binding, ordinary or distributed."""

    name = constants.BINDING_ORPHAN_LEVEL

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_ml2(scan.conf)
        for port in scan.ports(ports.has(t.levels.c.port_id, _IS_ORPHAN)):
            hosts = sql.select(t.levels.c.host).where(
                sa.and_(t.levels.c.port_id == port.id, _IS_ORPHAN)
            )
            for (host,) in scan.db.fetch(hosts.distinct()):
                yield self.port_finding(
                    scan,
                    port,
                    f'Port {port.id} has binding levels on {host}, but no '
                    'binding there.',
                    repairs.RemoveLevels(port.id, host),
                    identity=(host,),
                )


class Missing(base.PortCheck):
    """Every port has a binding, if only an unbound one."""

    name = constants.BINDING_MISSING

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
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
                repairs.RestoreBinding(port.id, port.revision),
            )
