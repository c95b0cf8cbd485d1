import hypothesis
from hypothesis import strategies
import netaddr
from oslotest import base

from neutron_consistency.checks.engine import finding
from neutron_consistency.common import exceptions
from neutron_consistency.common import text

seeded = hypothesis.settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)


class TextTest(base.BaseTestCase):
    @seeded
    @hypothesis.given(strategies.text())
    def test_any_text_becomes_one_storable_line(self, raw):
        shown = text.printable(raw)
        self.assertTrue(shown.isprintable())
        self.assertLessEqual(max(shown, default=''), '\uffff')
        self.assertEqual(shown, text.printable(shown))

    def test_ordinary_names_stay_as_they_are(self):
        self.assertEqual('réseau 网络', text.printable('réseau 网络'))

    @seeded
    @hypothesis.given(strategies.ip_addresses())
    def test_an_address_in_full_is_spelt_as_neutron_stores_it(self, address):
        stored = str(netaddr.IPAddress(str(address)))
        self.assertEqual(
            stored, text.parse_address(f' {address.exploded.upper()}\r')
        )

    def test_decorated_addresses(self):
        for typed, meant in (
            ('010.000.000.100', '10.0.0.100'),
            ('10.0.0.100/24', '10.0.0.100'),
            ('[FD00:0::1]', 'fd00::1'),
            ('fe80::1%eth0', 'fe80::1'),
        ):
            self.assertEqual(meant, text.parse_address(typed))

    def test_what_is_no_address(self):
        for typed in ('', '10.0.0', '10.0.0.256', 'ctlplane', '1::2::3'):
            self.assertRaises(exceptions.UsageError, text.parse_address, typed)

    def test_a_findings_id_never_changes(self):
        """Stored dismissals and journal entries depend on it."""
        self.assertEqual(
            '16d5088c314ace2a',
            finding.derive_id('ipam-leaked-address', 'subnet', '10.0.0.100'),
        )
