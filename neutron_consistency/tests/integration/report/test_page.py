"""The report as a browser shows and prints it."""

import re

from neutron_consistency.tests.integration.report import browser
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.unit import troubled_cloud

MARKUP = (
    '</style></title></pre>"\'><img src=missing.png><script>window.ran=1'
    '</script><!--'
)
_WIDTH = 'e.getBoundingClientRect().width'
_OVERFLOW = 'document.documentElement.scrollWidth - innerWidth'

tab = shared.once(browser.Browser)


class PageTest(troubled_cloud.TestCase):
    def write(self):
        path = self.cloud.dir / 'report.html'
        self.assert_error(3, 'Wrote', self.cli.run('report', '--output', path))
        return path

    def test_a_troubled_cloud(self):
        troubled_cloud.fill(self.cloud, self.cli)
        path = self.write()
        tab().open(path)
        self.assert_stands_alone(path)
        self.assertEqual(
            ['verdict', 'next', 'by-check', 'pools', 'repairs', 'groups']
            + ['idle', 'skipped', 'findings'],
            tab().each('section', 'e.id'),
        )
        self.assertLess(tab().each('#next', 'e.offsetTop')[0], 300)
        targets = tab().each('a', '!!document.getElementById(e.hash.slice(1))')
        self.assertEqual({True}, set(targets))

        widths = tab().each('#subnets tbody tr:first-child rect', _WIDTH)
        self.assertEqual(
            [212, 31, 10], [round(253 * w / sum(widths)) for w in widths]
        )
        # Without colour, a pattern tells the leaked from the used.
        fills = tab().each('#subnets thead rect', 'getComputedStyle(e).fill')
        self.assertEqual([False, True, False], ['url' in f for f in fills])

        tab().open(path, width=700, media='print')
        self.assertEqual(0, tab().evaluate(_OVERFLOW))
        self.assertEqual(
            [True] * 52, tab().each('article', '!!e.offsetHeight')
        )
        pages = len(re.findall(rb'/Type /Page\b', tab().pdf()))
        self.assertIn(pages, range(3, 12))

    def test_users_text_stays_text_and_within_the_page(self):
        for name in (MARKUP, 'W' * 255):
            network, _ = troubled_cloud.subnet(
                self.cloud, name, '10.0.0', leaked=1, project_id=name
            )
            self.cloud.port(name, network, device_owner=name)
        path = self.write()
        for width in (1100, 380):
            tab().open(path, width)
            self.assertEqual(0, tab().evaluate(_OVERFLOW), width)
        self.assert_stands_alone(path)
        self.assertIsNone(tab().evaluate('window.ran'))
        for part in (
            'subnets',
            'by-project',
            'by-network',
            'idle',
            'findings',
        ):
            self.assertIn(MARKUP, tab().each(f'#{part}', 'e.innerText')[0])

    def test_many_findings_make_no_larger_page(self):
        _, subnet = troubled_cloud.subnet(self.cloud, 'a', '10.0.0')
        sizes = []
        for numbers in (range(1, 2), range(2, 21)):
            for n in numbers:
                leaks = troubled_cloud.addresses(f'10.1.{n}', 1, 250)
                self.cloud.reserve(subnet, *leaks)
            tab().open(self.write())
            sizes.append(len(tab().each('*', '0')))
        self.assertEqual(sizes[0], sizes[1])
        (note,) = tab().each('.left-out', 'e.innerText')
        self.assertIn('lists 200 and leaves out 4,800', note)

    def assert_stands_alone(self, path):
        sent = tab().reported('Network.requestWillBeSent')
        urls = {each['request']['url'] for each in sent}
        self.assertEqual({path.as_uri()}, urls - {'data:,'})
        self.assertEqual([], tab().reported('Log.entryAdded'))
        self.assertEqual([], tab().each('script, img', 'e.outerHTML'))
