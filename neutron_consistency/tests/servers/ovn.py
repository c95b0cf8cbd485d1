"""ML2/OVN with real databases and northd, but no chassis."""

import json
import subprocess
import tempfile

from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process

STOCK = 'segments,ovn-router'
GUARDED = STOCK + ',consistency'


class OvnCentral(process.Server):
    """The databases are called nb and sb."""

    def start(self):
        self._servers = {}
        for database in 'nb', 'sb':
            process.run(
                process.program('ovsdb-tool'),
                'create',
                self.dir / f'{database}.db',
                f'/usr/share/ovn/ovn-{database}.ovsschema',
            )
            self.launch(database)
        self.launch_northd()

    def launch_northd(self):
        self.northd = self.spawn(
            'northd',
            process.program('ovn-northd'),
            f'--ovnnb-db={self.remote("nb")}',
            f'--ovnsb-db={self.remote("sb")}',
            f'--unixctl={self.dir}/northd.ctl',
        )

    def remote(self, database):
        return f'unix:{self._socket(database)}'

    def _socket(self, database):
        return self.dir / f'{database}.sock'

    def launch(self, database):
        server = self._servers[database] = self.spawn(
            database,
            process.program('ovsdb-server'),
            self.dir / f'{database}.db',
            f'--remote=p{self.remote(database)}',
            f'--unixctl={self.dir}/{database}.ctl',
        )
        server.wait_until(self._socket(database).exists, 'ovsdb-server')

    def pid(self, database):
        return self._servers[database].pid

    def halt(self, database):
        self._servers[database].stop()
        self._socket(database).unlink()

    def _control(self, database, *arguments):
        return process.run(
            process.program(f'ovn-{database}ctl'),
            f'--db={self.remote(database)}',
            '--timeout=60',
            *arguments,
        )

    def backup(self):
        """The northbound database's content, for restore()."""
        client = process.program('ovsdb-client')
        return subprocess.check_output([client, 'backup', self.remote('nb')])

    def restore(self, backup):
        client = process.program('ovsdb-client')
        with tempfile.TemporaryFile() as file:  # it cannot read a pipe
            file.write(backup)
            file.seek(0)
            process.run(client, 'restore', self.remote('nb'), stdin=file)

    def northbound(self):
        """{table: rows}. A reference is the row's name, or else the row."""
        client = process.program('ovsdb-client')
        dump = process.run(client, 'dump', '--format=json', self.remote('nb'))
        tables, by_uuid = {}, {}
        for table in map(json.loads, dump.splitlines()):
            rows = [dict(zip(table['headings'], r)) for r in table['data']]
            by_uuid.update({row.pop('_uuid')[1]: row for row in rows})
            tables[table['caption'].split()[0]] = rows

        def plain(value):
            if isinstance(value, dict):
                return {name: plain(each) for name, each in value.items()}
            if not isinstance(value, list):
                return value
            kind, content = value
            if kind == 'uuid':
                row = by_uuid[content]
                return plain(row.get('name') or row)
            if kind == 'map':
                return plain(dict(content))
            return list(map(plain, content))

        return {name: list(map(plain, rows)) for name, rows in tables.items()}

    def router_ports(self, router_id):
        """The ids of the router's ports in the northbound database."""
        lines = self._control('nb', 'lrp-list', f'neutron-{router_id}')
        return {line.split('(lrp-')[1][:-1] for line in lines.splitlines()}

    def delete_router(self, router_id):
        self._control('nb', 'lr-del', f'neutron-{router_id}')

    def delete_port(self, port_id):
        self._control('nb', 'lsp-del', port_id)

    def switch_ports(self, network_id):
        """The ids of the network's ports in the northbound database."""
        lines = self._control('nb', 'lsp-list', f'neutron-{network_id}')
        names = {line.split()[1].strip('()') for line in lines.splitlines()}
        return {name for name in names if not name.startswith('provnet-')}

    def port_type(self, port_id):
        return self._control('nb', 'lsp-get-type', port_id).strip()

    def dhcp_options(self, subnet_id):
        its = f'external_ids:subnet_id="{subnet_id}"'
        return self._control(
            'nb', '--columns=options', 'find', 'DHCP_Options', its
        )

    def routes_and_nat(self, router_id):
        return ''.join(
            self._control('nb', f'lr-{kind}-list', f'neutron-{router_id}')
            for kind in ('route', 'nat')
        )

    def port_bindings(self):
        """The ids of the ports that northd has put in the southbound one."""
        self._control('nb', '--wait=sb', 'sync')
        column = ('--bare', '--columns=logical_port', 'list', 'Port_Binding')
        return set(self._control('sb', *column).split())


class OvnCloud(neutron.Neutron):
    def start(self):
        self.ovn = self.useFixture(OvnCentral())
        super().start()
        if neutron.IS_WSGI:
            name = 'neutron-ovn-maintenance-worker'
            self._maintenance = self.run_service(name)

    def stop_maintenance(self):
        """After a restore, it makes a second copy of each switch."""
        if neutron.IS_WSGI:
            self._maintenance.stop()

    def _defaults(self):
        defaults = super()._defaults()
        defaults['ml2'].update(
            # OVN has written a port by the time that the fault driver fails.
            mechanism_drivers='ovn,fault',
            type_drivers='flat,vlan,geneve',
            tenant_network_types='geneve',
        )
        defaults['ml2_type_geneve']['vni_ranges'] = '1:100'
        defaults['ovn'] = {
            'ovn_nb_connection': self.ovn.remote('nb'),
            'ovn_sb_connection': self.ovn.remote('sb'),
            'ovn_metadata_enabled': True,
            'ovsdb_connection_timeout': 5,
            'ovsdb_retry_max_interval': 1,
        }
        return defaults

    def metadata_port(self, network_id):
        (port,) = (
            port
            for port in self.ports(network_id)
            if port['device_id'].startswith('ovnmeta')
        )
        return port
