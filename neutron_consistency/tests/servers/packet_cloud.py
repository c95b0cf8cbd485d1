"""Debian's Neutron and OVN, with two chassis that carry real packets.

outside -- br-ex [gw1] br-phy == Geneve == br-phy [cmp1] br-ex -- outside
"""

from neutron_consistency.tests.servers import packet_base
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.packet_base import PHYSNET

GATEWAY, COMPUTE = 'gw1', 'cmp1'
TUNNEL_ADDRESSES = {GATEWAY: '172.31.0.1', COMPUTE: '172.31.0.2'}


class PacketCloud(packet_base.Cloud):
    """It has the daemons nb, sb, northd and controller-HOST."""

    def _options(self):
        return {
            'DEFAULT': {
                'service_plugins': 'ovn-router,qos,trunk,port_forwarding,'
                'consistency',
                'transport_url': 'fake://',
                'rpc_workers': 0,
            },
            'ml2': {
                'type_drivers': 'flat,vlan,geneve',
                'tenant_network_types': 'geneve',
                'mechanism_drivers': 'ovn',
                'extension_drivers': 'port_security,qos',
            },
            'ml2_type_geneve': {'vni_ranges': '1:1000', 'max_header_size': 38},
            'ml2_type_vlan': {'network_vlan_ranges': f'{PHYSNET}:100:199'},
            'ovn': {
                'ovn_nb_connection': self.remote('nb'),
                'ovn_sb_connection': self.remote('sb'),
                'ovn_metadata_enabled': True,
                'dns_servers': '203.0.113.1',
            },
        }

    def _start_backend(self):
        self.env.update(
            OVN_NB_DB=self.remote('nb'), OVN_SB_DB=self.remote('sb')
        )
        self._start_central()
        for host in TUNNEL_ADDRESSES:
            self._add_namespace(host)
        self._cable(GATEWAY, 'under', COMPUTE, 'under')
        self._start_outside(*TUNNEL_ADDRESSES)
        for host in TUNNEL_ADDRESSES:
            self._start_chassis(host)
        self._start_neutron()

    def remote(self, database):
        return f'unix:{self.dir}/{database}.sock'

    def _start_central(self):
        self.sh('mkdir -p /run/ovn /run/openvswitch')
        for name in 'nb', 'sb':
            schema = f'/usr/share/ovn/ovn-{name}.ovsschema'
            self.sh(f'ovsdb-tool create {self.dir}/{name}.db {schema}')
            self.launch(
                name, f'ovsdb-server {name}.db --remote=p{self.remote(name)}'
            )
        self.launch('northd', 'ovn-northd')

    def _start_chassis(self, host):
        address = TUNNEL_ADDRESSES[host]
        self._start_switch(host)
        settings = {
            'system-id': f'{host}-id',
            'hostname': host,
            'ovn-remote': self.remote('sb'),
            'ovn-encap-type': 'geneve',
            'ovn-encap-ip': address,
            'ovn-bridge-datapath-type': 'netdev',
            'ovn-bridge-mappings': f'{PHYSNET}:br-ex',
        }
        if host == GATEWAY:
            settings['ovn-cms-options'] = 'enable-chassis-as-gw'
        pairs = (f'external_ids:{k}="{v}"' for k, v in settings.items())
        self.vsctl(host, 'set', 'Open_vSwitch', '.', *pairs)
        # A tunnel in user space needs its address on such a bridge too.
        for bridge, port in ('br-phy', 'under'), ('br-ex', 'uplink'):
            self._add_bridge(host, bridge, port)
        self.sh(
            f'on {host} sysctl net.ipv4.conf.all.arp_ignore=1; '
            f'ip -n {host} addr add {address}/24 dev br-phy; '
            f'ip -n {host} link set br-phy up'
        )
        self.launch(
            f'controller-{host}', f'on {host} ovn-controller --pidfile'
        )

    def launch(self, name, line=None):
        super().launch(name, line)
        if name in ('nb', 'sb'):
            ask = f'ovsdb-client list-dbs {self.remote(name)}'
            process.wait_until(lambda: self.succeeds(ask), name)

    def nb(self, *arguments):
        return self.run('ovn-nbctl', '--timeout=60', *arguments)

    def sb(self, *arguments):
        return self.run('ovn-sbctl', '--timeout=60', *arguments)

    def ask_chassis(self):
        """As Neutron does when somebody lists its agents."""
        number = int(self.nb('get', 'NB_Global', '.', 'nb_cfg')) + 1
        self.nb('set', 'NB_Global', '.', f'nb_cfg={number}')
        return number

    def settle(self):
        """Wait until each chassis that runs has the flows of today's rows."""
        hosts = [
            h for h in TUNNEL_ADDRESSES if self.is_running(f'controller-{h}')
        ]
        # A question to a halted chassis would make it count as dead.
        if not self.is_running('northd') or len(hosts) < len(TUNNEL_ADDRESSES):
            return
        number = self.ask_chassis()
        for host in hosts:
            self.sb(
                'wait-until',
                'Chassis_Private',
                f'{host}-id',
                f'nb_cfg>={number}',
            )
