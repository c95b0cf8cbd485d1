"""At most one binding of a port says whether the port is trusted."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import bindings as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ports.bindings import StaleInactive
from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_INACTIVE = t.bindings.c.status == terms.INACTIVE


def _says_trusted(binding: sql.Row) -> bool:
    return ports.profile(binding.profile).get('trusted') is not None


class TrustedBindings(blocker.Blocker, base.PortCheck):
    """Each such binding becomes a row of a table whose key is the port."""

    name = 'upgrade-trusted-bindings'
    stops = (migrations.TRUSTED_PORTS,)
    explains = StaleInactive.explains

    def refused_by(
        self, migration: migrations.Migration, scan: base.Scan
    ) -> Iterator[Finding]:
        suspect = sa.and_(_INACTIVE, t.bindings.c.profile.contains('trusted'))
        for port in scan.ports_with(t.bindings.c.port_id, suspect):
            bindings = scan.db.ask(ports.bindings, port.id)
            trusted = list(filter(_says_trusted, bindings))
            if len(trusted) < 2:
                continue
            has_active = any(b.status == terms.ACTIVE for b in bindings)
            then = (
                'Make sure that no live migration is in flight.'
                if has_active
                else 'None is active: ask Nova where it runs, and delete the '
                'other binding.'
            )
            for host in (b.host for b in trusted if b.status != terms.ACTIVE):
                delete = actions.DeleteInactiveBinding(
                    port.id, host, port.revision
                )
                yield self.port_finding(
                    scan,
                    port,
                    f'Port {port.id} has "trusted" in the profile of '
                    f'{len(trusted)} bindings. The one on {host} is '
                    f'inactive. {then}',
                    *([delete] if has_active else []),
                    identity=(host,),
                    row=host,
                    repair_class=constants.APPROVAL,
                )._replace(host=host)
