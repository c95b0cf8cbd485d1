"""Stock Neutron and a guarded one, with the extensions that can block."""

from neutron_consistency.tests.integration.explain import terminal
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

PLUGINS = f'{neutron.STOCK},port_forwarding,qos,metering'
if schema.RELEASE >= (20,):
    PLUGINS += ',local_ip,ndp_proxy'
OVN_PLUGINS = f'{ovn.STOCK},trunk,qos' + ',evpn' * (schema.RELEASE >= (29,))
CONFIG = {
    # No agent answers Neutron's calls.
    'DEFAULT': {'rpc_response_timeout': 1, 'rpc_response_max_timeout': 1},
    'ml2': {'extension_drivers': 'port_security,qos'},
    'consistency': {'grace_period': 0},
}


class Site(terminal.Terminal):
    """A Neutron, the command that explains it, and an admin's terminal."""

    def __init__(self, guarded, plugins=PLUGINS, server=neutron.Neutron):
        database = shared.neutron_database(migrate=guarded)
        plugins += ',consistency' * guarded
        super().__init__(server(database, plugins, CONFIG))

    def start(self):
        self.useFixture(self.cloud)
        super().start()
        self.cli = cli.InProcess(self.cloud)


stock = shared.once(lambda: Site(guarded=False))
guarded = shared.once(lambda: Site(guarded=True))
with_ovn = shared.once(lambda: Site(True, OVN_PLUGINS, ovn.OvnCloud))
