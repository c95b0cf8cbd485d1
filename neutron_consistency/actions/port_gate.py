"""Every unattended change of a port must pass this gate.

A member writes device_owner and device_id, so a running server's port can
say that it is a router's. A port passes only with evidence that it is what
its label says, and with no sign of life.
"""

from __future__ import annotations

import enum
import functools
import operator
from typing import AbstractSet, Iterable, Mapping, NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import schema


class Sign(enum.Enum):
    """Each sign of life has the words in which a finding names it.

    The names are part of stored versions, so a new name would end approvals.
    """

    RECORD = 'our port history shows that a server was given it'
    OTHER_SERVER = 'our port history shows that another server was given it'
    SERVER = 'Nova knows a server with its device_id'
    BINDING = 'it is bound to a host, which its owner does not explain'
    STATUS = 'it is ACTIVE, which its owner does not explain'
    MIGRATING = 'it may be migrating'
    BARE_METAL = 'it is a bare metal port'
    TRUNK = 'it is part of a trunk'
    FLOATING_IP = 'it has a floating IP'
    PORT_FORWARDING = 'it has a port forwarding'
    ADDRESS_PAIR = "its address is another port's allowed address pair"
    UNANSWERED = 'Nova could not say whether a server has it'


class Facts(NamedTuple):
    device_id: str
    # It is as Neutron makes such a port, and not as a server's port is.
    fits_its_label: bool
    signs: frozenset[Sign]
    has_dns_record: bool

    def passes(
        self, explained: AbstractSet[Sign] = frozenset(), vouched: bool = False
    ) -> bool:
        """Return whether it passes. A caller may vouch for the label."""
        return (self.fits_its_label or vouched) and self.signs <= explained


_port, _binding = t.ports.c, t.bindings.c
# Neutron gives gateway, SNAT, HA and floating IP ports to no project, which a
# member cannot do.
_IS_NEUTRONS = sa.func.coalesce(_port.project_id, '') == ''
_IS_L3 = _port.device_owner.in_([*terms.ROUTER_OWNERS, terms.AGENT_GATEWAY])
_HAS_GATEWAY_ADDRESS = ports.has(
    t.addresses.c.port_id,
    sql.exists(
        t.subnets,
        t.subnets.c.id == t.addresses.c.subnet_id,
        t.subnets.c.gateway_ip == t.addresses.c.ip_address,
    ),
)
IS_FILTERED = sa.or_(
    ports.has(t.group_ports.c.port_id),
    ports.has(
        t.port_security.c.port_id,
        t.port_security.c.port_security_enabled == sa.true(),
    ),
)
# Some releases give a floating IP's port a project. No member sets a status.
_IS_FLOATING_IPS = sa.and_(
    _port.device_owner == terms.FLOATING_IP,
    _port.status == 'N/A',
    sql.exists(
        t.external_networks,
        t.external_networks.c.network_id == _port.network_id,
    ),
)
FITS_ITS_LABEL = sa.or_(
    _IS_NEUTRONS,
    _IS_FLOATING_IPS,
    sa.and_(
        ~IS_FILTERED,
        sa.or_(
            sa.and_(
                _port.device_owner.in_(terms.INTERFACE_OWNERS),
                _HAS_GATEWAY_ADDRESS,
            ),
            ports.IS_DHCP_AGENTS,
        ),
    ),
)


def _has_agent(agent_type: str, *conditions: sql.Condition) -> sql.Condition:
    return sql.exists(
        t.agents,
        t.agents.c.host == _binding.host,
        t.agents.c.agent_type == agent_type,
        *conditions,
    )


# Only an admin or a service binds a port, so a host is evidence.
_IS_OWNERS_HOST = sa.or_(
    sa.and_(ports.IS_DHCP, _has_agent('DHCP agent')),
    sa.and_(_IS_L3, _IS_NEUTRONS),
    sa.and_(
        _IS_L3,
        # An agent in one of these modes runs beside servers.
        _has_agent(
            'L3 agent',
            ~t.agents.c.configurations.like('%"dvr"%'),
            ~t.agents.c.configurations.like('%"dvr_no_external"%'),
        ),
    ),
)
_SIGNS = {
    Sign.BINDING: ports.has(
        _binding.port_id, _binding.host != '', ~_IS_OWNERS_HOST
    ),
    # Under OVN and DVR, a router's ports are ACTIVE without a host.
    Sign.STATUS: sa.and_(
        _port.status == terms.ACTIVE,
        ~_IS_L3,
        ~ports.has(_binding.port_id, _IS_OWNERS_HOST),
    ),
    Sign.MIGRATING: ports.has(
        _binding.port_id,
        sa.or_(
            _binding.status == terms.INACTIVE,
            _binding.profile.like(f'%{terms.MIGRATING_TO}%'),
        ),
    ),
    Sign.BARE_METAL: ports.has(
        _binding.port_id, _binding.vnic_type.in_(terms.BARE_METAL_VNICS)
    ),
    Sign.TRUNK: sa.or_(
        ports.has(t.trunks.c.port_id), ports.has(t.subports.c.port_id)
    ),
    Sign.FLOATING_IP: ports.has(t.floating_ips.c.fixed_port_id),
    Sign.PORT_FORWARDING: ports.has(
        t.port_forwardings.c.internal_neutron_port_id
    ),
}
# One number is far quicker to fetch than a column for each sign.
_SIGN_BITS = functools.reduce(
    operator.add,
    (
        sa.func.coalesce(sql.case((test, 1 << place)), 0)
        for place, test in enumerate(_SIGNS.values())
    ),
)
_HAS_DNS_RECORD = ports.has(
    t.port_dns.c.port_id, t.port_dns.c.current_dns_name != ''
)


def facts(db: sql.Connection, port_ids: Iterable[str]) -> dict[str, Facts]:
    """Return what the database shows. Nova adds SERVER or UNANSWERED."""
    query = sql.select(
        _port.id,
        _port.device_id,
        FITS_ITS_LABEL.label('fits'),
        _HAS_DNS_RECORD.label('has_dns_record'),
    )
    found = {}
    for ids in paging.batches(port_ids):
        these = _port.id.in_(ids)
        rows = db.execute(query.where(these)).fetchall()
        alive, _ = signs(db, these, {row.id: row.device_id for row in rows})
        for id, device_id, fits, has_dns_record in rows:
            found[id] = Facts(
                device_id,
                bool(fits),
                frozenset(alive.get(id, ())),
                bool(has_dns_record),
            )
    return found


def signs(
    db: sql.Connection, which: sql.Condition, device_ids: Mapping[str, str]
) -> tuple[dict[str, list[Sign]], dict[str, list[str]]]:
    """Return the ports' signs of life, and who shares their addresses.

    :param device_ids: This has the device_id of each selected port.
    """
    each = sql.select(_port.id, _SIGN_BITS.label('bits')).where(which).alias()
    found = [
        (id, sign)
        for id, bits in db.execute(sql.select(*each.c).where(each.c.bits != 0))
        for place, sign in enumerate(_SIGNS)
        if bits >> place & 1
    ]
    sharers = _sharers(db, which)
    found += ((id, Sign.ADDRESS_PAIR) for id in sharers)
    for ids in paging.batches(
        device_ids if schema.is_present(db) else (), 5000
    ):
        for id, servers in port_history.servers(db, ids).items():
            is_same = servers == {device_ids.get(id)}
            found.append((id, Sign.RECORD if is_same else Sign.OTHER_SERVER))
    return paging.grouped(found), sharers


def _sharers(db: sql.Connection, which: sql.Condition) -> dict[str, list[str]]:
    """Return the names of the ports that may answer for each port's address.

    A virtual IP's port stays DOWN while they do.
    """
    address, pair = t.addresses.c, t.address_pairs.c
    as_prefix = [address.ip_address.concat(end) for end in ('/32', '/128')]
    query = sql.select(address.port_id, _port.name).where(
        ports.among(address.port_id, which),
        pair.ip_address.in_([address.ip_address, *as_prefix]),
        _port.id == pair.port_id,
        _port.id != address.port_id,
        _port.network_id == address.network_id,
    )
    return paging.grouped((id, name or '') for id, name in db.execute(query))
