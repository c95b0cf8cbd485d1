"""In this process, Neutron's own OVN client works out the rows of resources.

A draft is what that client writes into an empty northbound database. It reads
Neutron's tables and a few real rows of OVN, and can change neither.
`clients/ovn/drafter.py` starts the process, and sends it a line for each job.
"""

from __future__ import annotations

import gc
import json
import logging
import os
import signal
import sys
import traceback
from typing import Any, Callable

from oslo_config import cfg

from neutron_consistency.clients.ovn import drafter
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_offline
from neutron_consistency.compat import ovsdb_memory
from neutron_consistency.compat import sql
from neutron_consistency.config import options
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db import rows as sql_rows
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

# Neutron's client slows down with each row that a switch or a group holds.
_SUBJECTS_AT_ONCE = 25
_OBJECTS_BETWEEN_COLLECTIONS = 5000
_OF_CHASSIS = {'name', 'hostname', 'other_config', 'external_ids'}


class Job:
    """A job drafts subjects, and reads each resource only once."""

    def __init__(self, process: Process, subjects: list[Subject]) -> None:
        self._memory, self._real = process.north, process.real_north
        self._db, self._neutron = process.db, process.neutron
        pair = t.address_pairs.c
        pairs = self._db.fetch(sql.select(pair.ip_address, pair.port_id))
        self._lenders = paging.grouped((ip, port_id) for ip, port_id in pairs)
        ip = t.floating_ips.c
        floating = sql.select(ip.fixed_port_id, ip.floating_ip_address)
        self._floating = {row[0]: row[1] for row in self._db.fetch(floating)}
        self._neutron.start_afresh(set(self._lenders))
        self._core, self._l3 = self._neutron.core, self._neutron.l3
        self._context, self._call = self._neutron.context, self._neutron.call
        self._chassis = {row[2]['name'] for row in process.south.rows.values()}
        self._hosted: list[tuple[str, int]] | None = None
        self._done: set[tuple[object, ...]] = set()
        self._ports = {
            port['id']: port
            for ids in paging.batches(
                s.id for s in subjects if s.kind == kinds.PORT
            )
            for port in self._core.get_ports(self._context, {'id': ids})
        }

    def draft(
        self, subjects: list[Subject]
    ) -> tuple[list[ovsdb_memory.Row], dict[str, str]]:
        """Return their rows, and the error of each subject that has one."""
        rows: list[ovsdb_memory.Row] = []
        errors = {}
        for batch in paging.batches(subjects, _SUBJECTS_AT_ONCE):
            self._memory.clear()
            self._memory.put([('NB_Global', ovsdb.NO_UUID, {})])
            self._done.clear()
            for subject in batch:
                try:
                    self._add(subject)
                except Exception as error:
                    errors[subject.id] = _describe(error)
            if any(s.kind == kinds.SECURITY_GROUP_RULE for s in batch):
                self._neutron.add_logging()
            rows += self._memory.rows.values()
        return rows, errors

    def _add(self, subject: Subject) -> None:
        if subject.kind == kinds.SECURITY_GROUP_RULE:
            return self._rule(subject.id, subject.part_of)
        recipes: dict[str, Callable[[str], None]] = {
            kinds.ADDRESS_GROUP: self._address_group,
            kinds.FLOATING_IP: self._floating_ip,
            kinds.NETWORK: self._network,
            kinds.PORT: self._port,
            kinds.PORT_FORWARDING: self._forwardings,
            kinds.ROUTER: self._router,
            kinds.SECURITY_GROUP: self._group,
            kinds.SUBNET: self._subnet,
            drafter.DNS_RECORDS: self._dns_records,
        }
        recipes[subject.kind](subject.id)

    def _is_first(self, *key: object) -> bool:
        is_first = key not in self._done
        self._done.add(key)
        return is_first

    def _get_network(self, id: str) -> Any:
        return self._core.get_network(self._context, id)

    def _network(self, id: str) -> None:
        if self._is_first(kinds.NETWORK, id):
            self._call('create_network', self._get_network(id))

    def _subnet(self, id: str) -> None:
        subnet = self._core.get_subnet(self._context, id)
        network = self._get_network(subnet['network_id'])
        self._neutron.add_dhcp_options(subnet, network)

    def _dns_records(self, network_id: str) -> None:
        self._network(network_id)
        here = {'network_id': [network_id]}
        network = self._get_network(network_id)
        self._neutron.add_dns_records(
            {**port, 'network': network}
            for port in self._core.get_ports(self._context, here)
        )

    def _group(self, id: str) -> None:
        """Add the port group, without the ACLs of its rules."""
        if not self._is_first(kinds.SECURITY_GROUP, id):
            return
        if id == ovn.DROP_GROUP:
            self._neutron.add_drop_group(id)
        else:
            empty = {'id': id, 'security_group_rules': []}
            self._call('create_security_group', empty)

    def _rule(self, id: str, group_id: str) -> None:
        self._group(group_id)
        group = self._core.get_security_group(self._context, group_id)
        for rule in group['security_group_rules']:
            if rule['id'] == id:
                self._call('create_security_group_rule', rule)

    def _address_group(self, id: str) -> None:
        group = self._core.get_address_group(self._context, id)
        self._call('create_address_group', group)

    def _get_port(self, id: str) -> Any:
        if id not in self._ports:
            self._ports[id] = self._core.get_port(self._context, id)
        port = self._ports[id]
        return {**port, 'network': self._get_network(port['network_id'])}

    def _port(self, id: str) -> None:
        if not self._is_first(kinds.PORT, id):
            return
        port = self._get_port(id)
        self._network(port['network_id'])
        for group_id in [ovn.DROP_GROUP, *port.get('security_groups', ())]:
            self._group(group_id)
        for each in port['fixed_ips']:
            self._copy_dhcp_options(each['subnet_id'])
            # Old releases find a virtual port's parents among OVN's rows.
            for lender in self._lenders.get(each['ip_address'], ()):
                if self._get_port(lender)['network_id'] == port['network_id']:
                    self._port(lender)
        if port.get('binding:vnic_type', 'normal') != 'normal':
            names = ovn.chassis_group_names(id, port['network_id'])
            self._copy_chassis_groups(names)
            self._neutron.add_default_chassis_group(ovn.DEFAULT_CHASSIS_GROUP)
        self._call('create_port', port)
        # Octavia reads this label, which Neutron adds with the floating IP.
        if address := self._floating.get(id):
            self._neutron.label_port(id, ovn.PORT_FLOATING_IP, address)

    def _gateways(self, router_id: str) -> routers.Router:
        """Add the router with its gateways, but without its interfaces."""
        record = self._db.ask(routers.get, router_id)
        if not record:
            raise exceptions.Gone(f'Router {router_id} is gone.')
        if self._is_first('gateways', router_id):
            for each in record.ports:
                if each.is_attached and each.is_gateway:
                    self._port(each.port.id)
            hosted = self._count_gateways()
            before = set(self._memory.rows)
            router = self._l3.get_router(self._context, router_id)
            self._call('create_router', router)
            hosted += ovn.placed(
                ovsdb.Row(*row)
                for uuid, row in self._memory.rows.items()
                if uuid not in before and row[0] in ovn.GATEWAY_HOSTS
            )
            # A gateway that still has its chassis must stay on them.
            self._copy_chassis_groups([ovn.NEUTRON_PREFIX + router_id])
        return record

    def _router(self, id: str) -> None:
        if not self._is_first(kinds.ROUTER, id):
            return
        record = self._gateways(id)
        for each in record.interfaces:
            if each.is_attached and each.addresses:
                self._port(each.port.id)
                self._call('create_router_port', id, {'port_id': each.port.id})
        routes = [route._asdict() for route in record.routes]
        self._call('update_router_routes', id, routes, [])
        if hasattr(self._neutron.client, 'update_router_ha_chassis_group'):
            self._call('update_router_ha_chassis_group', id)

    def _floating_ip(self, id: str) -> None:
        ip = self._l3.get_floatingip(self._context, id)
        self._gateways(ip['router_id'])
        self._network(ip['floating_network_id'])
        if ip['port_id']:
            self._port(ip['port_id'])
            self._copy_state_of_port(ip['port_id'])
        self._call('create_floatingip', ip)

    def _forwardings(self, floating_ip_id: str) -> None:
        ip = self._l3.get_floatingip(self._context, floating_ip_id)
        self._router(ip['router_id'])
        self._neutron.add_forwardings(floating_ip_id)

    def _copy_dhcp_options(self, subnet_id: str) -> None:
        if self._is_first(ovn.DHCP, subnet_id):
            is_its = ovn.has_external_id('subnet_id', subnet_id)
            rows = self._real.select(ovn.DHCP, '', is_its)
            self._memory.put(
                r for r in rows if 'port_id' not in r.external_ids
            )

    def _copy_chassis_groups(self, names: list[str]) -> None:
        """Copy each whose chassis exist. Neutron fills the others anew."""
        for group in self._real.named(ovn.CHASSIS_GROUP, '', names):
            uuids = group.all('ha_chassis')
            members = list(self._real.get('HA_Chassis', '', uuids))
            if any(m.one('chassis_name') in self._chassis for m in members):
                self._memory.put([*members, group])

    def _copy_state_of_port(self, id: str) -> None:
        """A NAT row depends on whether its port is up, and load balanced."""
        self._memory.put(self._real.named(ovn.PORT, 'up', [id]))
        names = ovn.row_names([self._get_port(id)['network_id']])
        for row in self._real.named(ovn.SWITCH, 'load_balancer', names):
            uuids = row.all('load_balancer')
            balancers = self._real.get(ovn.BALANCER, 'external_ids', uuids)
            self._memory.put([*balancers, row])

    def _count_gateways(self) -> list[tuple[str, int]]:
        """Let the scheduler see the real load, so that it spreads more."""
        if self._hosted is None:
            self._hosted = ovn.placed(
                row
                for table in ovn.GATEWAY_HOSTS
                for row in self._real.walk(table, 'chassis_name priority')
            )
            self._neutron.count_gateways(self._hosted)
        return self._hosted


class Process:
    """:param files: These are the configuration files of our parent."""

    def __init__(self, files: list[str]) -> None:
        conf = ovn_offline.configure(files)
        options.register(conf)
        real, self.db = Ovn(conf), engine.Database(conf)
        _require_port_security(conf, self.db)
        self.real_north, self._real_south = real.north, real.south
        self.north = ovsdb_memory.Database(real.north.schema)
        self.south = ovsdb_memory.Database(real.south.schema)
        self.neutron = ovn_offline.Neutron(self.north, self.south)

    def answer(self, drafts: list[list[Subject]]) -> list[object]:
        known = _OF_CHASSIS & set(
            self._real_south.tables['Chassis']['columns']
        )
        self.south.clear()
        self.south.put(self._real_south.select('Chassis', ' '.join(known)))
        job = Job(self, [subject for draft in drafts for subject in draft])
        return [job.draft(subjects) for subjects in drafts]


def _require_port_security(conf: cfg.ConfigOpts, db: engine.Database) -> None:
    """Without that driver, Neutron would draft ports that are open to all."""
    is_used = sql_rows.exists(t.port_security, port_security_enabled=True)
    drivers = conf.ml2.extension_drivers
    if 'port_security' not in drivers and db.ask(sql_rows.holds, is_used):
        raise exceptions.Refused(
            'Ports have port security, but [ml2] extension_drivers lacks it. '
            "Are the configuration files those of Neutron's server?"
        )


def _describe(error: BaseException) -> str:
    traceback.print_exc()  # Our parent shows this only with --debug.
    is_ours = isinstance(error, exceptions.ConsistencyError)
    return text.shareable(str(error) if is_ours else repr(error))


class _LastError(logging.Handler):
    """Neutron logs why it cannot start, and then only exits."""

    words = ''

    def emit(self, record: logging.LogRecord) -> None:
        self.words = record.getMessage()
        print(self.words, file=sys.stderr)


def main(files: list[str], seconds: int) -> None:
    # Whatever Neutron prints must not mix with the answers.
    jobs, answers = os.fdopen(0), os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    logged = _LastError(logging.ERROR)
    logging.basicConfig(handlers=[logged], level=logging.ERROR, force=True)
    try:
        signal.alarm(seconds)  # It ends a process that hangs.
        process = Process(files)
        signal.alarm(0)
        gc.collect()
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        for line in jobs:
            drafts = [[Subject(*s) for s in each] for each in json.loads(line)]
            signal.alarm(seconds)
            answer = {'drafts': process.answer(drafts)}
            signal.alarm(0)
            print(json.dumps(answer), file=answers, flush=True)
        return
    except SystemExit as error:
        why = text.shareable(logged.words or str(error))
    except Exception as error:
        why = _describe(error)
    print(json.dumps({'error': why}), file=answers, flush=True)
