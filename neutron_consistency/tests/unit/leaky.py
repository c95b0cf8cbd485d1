"""A small cloud with leaked addresses, and a way to make time pass."""

from neutron_consistency.checks.engine import registry
from neutron_consistency.tests.unit import small_cloud

LEAK = 'ipam-leaked-address'
# Most of a pass's time goes to checks that these tests plant nothing for.
_CHECKS = (
    LEAK,
    'binding-missing',
    'dhcp-stranded-port',
    'segment-leaked-id',
    'segment-unused-dynamic',
    'port-unknown-server',
)


class TestCase(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        few = {n: c for n, c in registry.all_checks().items() if n in _CHECKS}
        self.patch(registry, 'all_checks', lambda: few)
        self.network = self.cloud.network('net')
        self.subnet = self.cloud.subnet('sub', self.network)

    def leak(self, *hosts):
        """Return the findings' ids."""
        addresses = [f'10.0.0.{host}' for host in hosts]
        self.cloud.reserve(self.subnet, *addresses)
        ids = {
            f['ip_address']: f['id']
            for f in self.cli.findings('--dismissed', f'--check={LEAK}')
        }
        return [ids[address] for address in addresses]

    def leaked(self):
        addresses = self.db.column('SELECT ip_address FROM ipamallocations')
        return sorted(int(address.split('.')[3]) for address in addresses)

    def stranded_port(self, name='stranded'):
        network = self.cloud.network(f'net of {name}')
        return self.cloud.port(name, network, device_owner='network:dhcp')

    def age(self, table, *columns, days=91):
        for column in columns:
            self.db.sql(
                f'UPDATE consistency_{table} SET {column} = '
                f"STRFTIME('%Y-%m-%d %H:%M:%f000', {column}, '-{days} days')"
            )

    def run_well(self, *arguments, command=None, code=0):
        result = (command or self.cli).run(*arguments)
        self.assertEqual(code, result.code, result)
        return result
