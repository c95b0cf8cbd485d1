"""A port that L3 made has the router, floating IP or agent that it names."""

from __future__ import annotations

from typing import Any, ClassVar, Iterator

import sqlalchemy as sa

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding


class _MissingDevice(base.PortCheck):
    finds_unused_ports = True
    owners: ClassVar[tuple[str, ...]]
    device: ClassVar[str]
    devices: ClassVar[sql.Table]
    # A row that refers to the port keeps it alive, whatever its device_id.
    references: ClassVar[tuple[sa.ColumnClause[Any], ...]] = ()
    repair_class: ClassVar[str] = constants.SAFE

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_l3_tables(scan.conf)
        for port in scan.ports(
            t.ports.c.device_owner.in_(self.owners),
            # This leaves out a user's own label, and PENDING, which a new
            # floating IP's port has.
            ports.NAMES_A_UUID,
            ~sql.exists(
                self.devices, self.devices.c.id == t.ports.c.device_id
            ),
            *(~ports.has(column) for column in self.references),
        ):
            yield self.port_finding(
                scan,
                port,
                f'Port {port.id} ({port.device_owner}) belongs to '
                f'{self.device} {port.device_id}, which does not exist.',
                actions.DeletePort(port),
                repair_class=self.repair_class,
            )


class MissingRouter(_MissingDevice):
    name = 'port-missing-router'
    owners = (*terms.ROUTER_OWNERS, routers.DELETING)
    device = 'router'
    devices = t.routers
    references = (
        t.router_ports.c.port_id,
        t.routers.c.gw_port_id,
        t.ha_ports.c.port_id,
    )


class MissingFloatingIp(_MissingDevice):
    name = 'port-missing-floatingip'
    owners = (terms.FLOATING_IP,)
    device = 'floating IP'
    devices = t.floating_ips
    references = (t.floating_ips.c.floating_port_id,)


class MissingAgent(_MissingDevice):
    """The agent's host may still forward traffic with this address."""

    name = 'port-missing-agent'
    owners = (terms.AGENT_GATEWAY,)
    device = 'L3 agent'
    devices = t.agents
    repair_class = constants.APPROVAL
