"""A port that says it is a subport belongs to a trunk."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import port_gate
from neutron_consistency.actions import port_labels as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_OF_A_SERVERS_PORT = {
    port_gate.Sign.RECORD,
    port_gate.Sign.OTHER_SERVER,
    port_gate.Sign.STATUS,
}


class MissingTrunk(base.PortCheck):
    name = 'port-missing-trunk'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_trunk_tables(scan.conf)
        for port in scan.ports(
            t.ports.c.device_owner == terms.SUBPORT,
            ~ports.has(t.subports.c.port_id),
            ~ports.has(t.trunks.c.port_id),
        ):
            # Some releases put the trunk's id there. Any other id may be that
            # of a server whose owner changed the label.
            with scan.db.read() as db:
                is_free = not port.device_id or bool(
                    rows.get(db, t.trunks, id=port.device_id)
                )
                facts = port_gate.facts(db, [port.id]).get(port.id)
            if facts and facts.signs & _OF_A_SERVERS_PORT:
                is_free = False
            effect = (
                'clears its owner and unbinds it'
                if is_free
                else "clears only its owner, since it may be a server's port"
            )
            yield self.port_finding(
                scan,
                port,
                f'Port {port.id} has the owner {terms.SUBPORT}, but no trunk '
                f'has it. The repair {effect}. The port stays.',
                (actions.FreeSubport if is_free else actions.ClearOwner)(port),
                repair_class=constants.APPROVAL,
            )
