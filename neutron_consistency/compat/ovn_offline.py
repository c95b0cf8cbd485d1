"""This module loads Neutron's OVN client so that it can change nothing.

Its OVN databases are in memory, and its SQL may only read. Only a process of
its own may import this, since it alters Neutron's classes.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
from typing import Any, Callable, Iterable

from neutron import manager
from neutron.common import config
from neutron.common.ovn import acl
from neutron.common.ovn import constants
from neutron.conf.plugins.ml2 import config as ml2_config
from neutron.conf.plugins.ml2.drivers.ovn import ovn_conf
from neutron.db import ovn_revision_numbers_db
from neutron.plugins.ml2 import managers
from neutron.plugins.ml2 import plugin as ml2
from neutron.plugins.ml2.drivers.ovn.mech_driver import mech_driver
from neutron.plugins.ml2.drivers.ovn.mech_driver.ovsdb import impl_idl_ovn
from neutron.plugins.ml2.drivers.ovn.mech_driver.ovsdb import ovn_client
from neutron_lib import context
from neutron_lib import rpc
from neutron_lib.plugins import directory
from oslo_config import cfg
from oslo_db import options as db_options
import sqlalchemy as sa

from neutron_consistency.common import exceptions
from neutron_consistency.compat import ovsdb_memory

# These have a say in OVN's rows. Other plugins might write as they start.
_PLUGINS = {
    'log': 'logapi',
    'ovn-router': 'ovn_l3',
    'port_forwarding': 'portforwarding',
    'pvlan': 'pvlan',
    'qos': 'qos',
    'segments': 'segments',
}
_READS = ('SELECT', 'SHOW', 'SET', 'PRAGMA', 'WITH', '(')
_OF_TRANSACTIONS = ('BEGIN', 'SAVEPOINT', 'RELEASE', 'ROLLBACK')
# The client asks these again for each port, which takes most of its time.
_REMEMBERED = (
    'get_network get_networks get_subnet get_subnets get_subnets_by_network '
    'get_subnetpool get_security_group'
)


def configure(files: list[str]) -> cfg.ConfigOpts:
    """Read these files and no others, with the options of Neutron's server."""
    # Old releases register their options when they are imported.
    getattr(config, 'register_common_config_options', _nothing)()
    getattr(ovn_conf, 'register_opts', _nothing)()
    ml2_config.register_ml2_plugin_opts()
    cfg.CONF.register_opts(db_options.database_opts, 'database')
    cfg.CONF(
        [f'--config-file={path}' for path in files],
        project='neutron',
        default_config_files=[],
        default_config_dirs=[],
    )
    return cfg.CONF


class Neutron:
    """:param north: The client writes its rows into this database."""

    def __init__(
        self, north: ovsdb_memory.Database, south: ovsdb_memory.Database
    ) -> None:
        _override_options()
        _disarm()
        self.north = _api(impl_idl_ovn.OvsdbNbOvnIdl, north)
        south_api = _api(impl_idl_ovn.OvsdbSbOvnIdl, south)
        manager.init()
        sa.orm.configure_mappers()  # Neutron's own first query would do this.
        self.core, self.l3 = map(
            directory.get_plugin, ('CORE', 'L3_ROUTER_NAT')
        )
        self._driver = self.core.mechanism_manager.mech_drivers['ovn'].obj
        self._driver._nb_ovn, self._driver._sb_ovn = self.north, south_api
        self._driver._post_fork_event.set()
        self.client = self._driver._ovn_client
        if self.l3:
            self.l3.update_floatingip_status = _nothing
        self._answers: dict[str, Any] = {}
        self._lent: set[str] = set()
        for name in _REMEMBERED.split():
            setattr(
                self.core, name, self._remembering(getattr(self.core, name))
            )
        self.core.get_ports = functools.partial(
            self._get_ports, self.core.get_ports
        )

    def start_afresh(self, lent: set[str]) -> None:
        """Forget what was read.

        :param lent: These are the addresses of all allowed address pairs.
        """
        self.context, self._lent = context.get_admin_context(), lent
        self._answers.clear()

    def call(self, method: str, *arguments: object, **more: object) -> Any:
        """Call the client. Releases differ in which methods take a context."""
        function = getattr(self.client, method)
        if 'context' in inspect.signature(function).parameters:
            arguments = (self.context, *arguments)
        return function(*arguments, **more)

    def add_dhcp_options(self, subnet: Any, network: Any) -> None:
        """Unlike create_subnet(), this leaves the metadata port alone."""
        self.call('_add_subnet_dhcp_options', subnet, network)

    def label_port(self, id: str, key: str, value: str) -> None:
        label = 'external_ids', {key: value}
        self.north.db_set('Logical_Switch_Port', id, label).execute(
            check_error=True
        )

    def add_drop_group(self, name: str) -> None:
        with self.north.transaction(check_error=True) as txn:
            txn.add(self.north.pg_add(name, acls=[]))
            for each in acl.add_acls_for_drop_port_group(name):
                txn.add(self.north.pg_acl_add(**each))

    def add_default_chassis_group(self, name: str) -> None:
        """Old releases make this group for external ports when they start."""
        is_used = hasattr(self.client, '_get_default_ha_chassis_group')
        if not is_used or self.north.lookup('HA_Chassis_Group', name, None):
            return
        hosts = self._driver._sb_ovn.get_gateway_chassis_from_cms_options()
        self.north.ha_chassis_group_add(name).execute(check_error=True)
        for rank, host in enumerate(hosts):
            self.north.ha_chassis_group_add_chassis(
                name, host, constants.HA_CHASSIS_GROUP_HIGHEST_PRIORITY - rank
            ).execute(check_error=True)

    def add_logging(self) -> None:
        """Mark the ACLs that a network log covers."""
        driver = getattr(self._driver, 'log_driver', None)
        if driver and directory.get_plugin('LOGGING'):
            driver.resource_update(
                self.context, driver._get_logs(self.context)
            )

    def add_forwardings(self, floating_ip_id: str) -> None:
        with self.north.transaction(check_error=True) as txn:
            self.l3.port_forwarding.db_sync_create_or_update(
                self.context, floating_ip_id, txn
            )

    def add_dns_records(self, ports: Iterable[Any]) -> None:
        """Add one row for all, since Neutron's way is slow for many ports."""
        named = list(filter(self.client.is_dns_required_for_port, ports))
        records: dict[str, str] = {}
        for port in named:
            records.update(self.client.get_port_dns_records(port))
        # Neutron gives the row its options only with the second port.
        for port in named[:2]:
            with self.north.transaction(check_error=True) as txn:
                self.client.add_txns_to_sync_port_dns_records(txn, port)
        for row in self.north.db_list_rows('DNS').execute(check_error=True):
            command = self.north.dns_set_records(row.uuid, **records)
            command.execute(check_error=True)

    def count_gateways(self, hosted: list[tuple[str, int]]) -> None:
        """Let the scheduler see these gateways, by chassis and priority."""

        def bindings(
            chassis_candidate_list: list[str] | None = None,
            priorities: list[int] | None = None,
        ) -> dict[str, list[tuple[str, int]]]:
            names = chassis_candidate_list or {name for name, _ in hosted}
            return {
                name: [
                    (str(number), priority)
                    for number, (chassis, priority) in enumerate(hosted)
                    if chassis == name
                    and priority in (priorities or [priority])
                ]
                for name in names
            }

        self.north.get_all_chassis_gateway_bindings = bindings

    def _remembering(self, read: Callable[..., Any]) -> Callable[..., Any]:
        def remembered(context: Any, *arguments: Any, **more: Any) -> Any:
            key = repr((read.__name__, arguments, more))
            if key not in self._answers:
                self._answers[key] = read(context, *arguments, **more)
            return self._answers[key]

        return remembered

    def _get_ports(
        self,
        read: Callable[..., list[Any]],
        context: Any,
        filters: Any = None,
        **more: Any,
    ) -> list[Any]:
        """Skip the slow search for the parents of an address that has none."""
        pair = (filters or {}).get('allowed_address_pairs')
        if pair and pair['ip_address'] not in self._lent:
            return []
        return read(context, filters=filters, **more)


def _nothing(*arguments: object, **more: object) -> None:
    pass


def _override_options() -> None:
    conf = cfg.CONF
    if 'ovn' not in conf.ml2.mechanism_drivers:
        raise exceptions.Refused(
            '[ml2] mechanism_drivers has no ovn. Add ml2_conf.ini with '
            '--config-file.'
        )
    packages = tuple(f'neutron.services.{p}.' for p in _PLUGINS.values())
    conf.set_override(
        'service_plugins',
        [
            name
            for name in conf.service_plugins
            if name in _PLUGINS or name.startswith(packages)
        ],
    )
    conf.set_override('mechanism_drivers', ['ovn'], 'ml2')
    for side in 'nb', 'sb':
        conf.set_override(
            f'ovn_{side}_connection', ovsdb_memory.NOWHERE, 'ovn'
        )
    for change in 'status', 'data':
        conf.set_override(f'notify_nova_on_port_{change}_changes', False)
    rpc.init(conf)


def _disarm() -> None:
    """Switch off each write to SQL that we know of, and refuse all others."""
    # With another node's files, this would change the ranges of VLANs.
    managers.TypeManager.initialize = _nothing
    ml2.Ml2Plugin._start_rpc_notifiers = ml2.Ml2Plugin._setup_dhcp = _nothing
    mech_driver.OVNMechanismDriver._clean_hash_ring = _nothing
    ovn_client.OVNClient.create_metadata_port = _nothing
    ovn_revision_numbers_db.bump_revision = _nothing
    sa.event.listen(sa.engine.Engine, 'before_cursor_execute', _refuse_writes)


def _refuse_writes(
    connection: Any, cursor: Any, statement: str, *more: object
) -> None:
    if not statement.lstrip().upper().startswith(_READS + _OF_TRANSACTIONS):
        words = ' '.join(statement.split()[:3])
        raise exceptions.Refused(f'It tried to write to SQL: {words}.')


def _api(kind: Any, database: ovsdb_memory.Database) -> Any:
    """Return Neutron's API for a database, as its own workers make it."""
    kind._schema_helper = database.schema_helper()
    with contextlib.suppress(ImportError):  # Only new releases need this.
        fixes = f'{impl_idl_ovn.__package__}.ovs_fixes'
        importlib.import_module(fixes).apply_ovs_fixes()
    return kind(database)
