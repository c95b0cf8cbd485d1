"""These build the actions that have Neutron draft a resource's rows."""

from __future__ import annotations

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.actions.ovn.repairs import Stage
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds


def named(table: str, name: str) -> Part:
    return Part(table, {'name': name})


def over(row: Row, *columns: str) -> Part:
    """Select the drafted row of the same name, to be written over this."""
    return Part(row.table, {'name': row.name}, row, columns)


def whole(kind: str, id: str) -> list[Subject]:
    """Return a subject that shares its draft only with its own parts."""
    return [Subject(kind, id, id)]


def port(id: str, network_id: str) -> list[Subject]:
    return [Subject(kinds.PORT, id, network_id)]


def qos_match(port_id: str, is_egress: bool) -> str:
    return f'{"inport" if is_egress else "outport"} == "{port_id}"'


def qos_of_port(port_id: str) -> list[Part]:
    return [
        Part(ovn.QOS, {'match': qos_match(port_id, way)})
        for way in (True, False)
    ]


def rewrite_port(row: Row, network_id: str) -> actions.Rewrite:
    """Return an action that writes a switch port, and its DHCP options."""
    own_options = Part(ovn.DHCP, {'port_id': row.name})
    subjects = port(row.name, network_id)
    return actions.Rewrite(Stage.PORT, subjects, over(row), own_options)
