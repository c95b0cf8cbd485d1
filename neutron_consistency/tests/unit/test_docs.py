"""The docs and samples keep up with the code."""

import re
import runpy

from oslotest import base

from neutron_consistency import conf
from neutron_consistency.api import policies
from neutron_consistency.checks import registry
from neutron_consistency.tests.servers.venvs import ROOT


def read(*paths):
    return ''.join((ROOT / path).read_text() for path in paths)


class DocsTest(base.BaseTestCase):
    def test_every_check_has_its_section(self):
        text = read(
            'docs/checks.md', 'docs/nova.md', *ROOT.glob('docs/checks/*.md')
        )
        headings = re.findall(r'^#+ `?([a-z-]+)`?$', text, re.M)
        self.assertEqual(set(registry.all_checks()), set(headings))

    def test_the_option_reference_is_current(self):
        generator = runpy.run_path(str(ROOT / 'tools/options_reference.py'))
        self.assertEqual(generator['render'](), read('docs/options.md'))

    def test_the_samples_have_every_option_and_rule(self):
        sample = read('etc/neutron-consistency.conf.sample')
        for opt in conf.GUARD_OPTS + conf.RECONCILER_OPTS + conf.ENDPOINT_OPTS:
            self.assertIn(f'\n#{opt.dest} =', sample)
        for rule in policies.list_rules():
            self.assertIn(f'#{rule}', read('etc/policy.yaml.sample'))

    def test_every_link_leads_somewhere(self):
        for page in [ROOT / 'README.md', *ROOT.glob('docs/**/*.md')]:
            for target in re.findall(
                r'\]\((?!http)([^)#]+)', page.read_text()
            ):
                self.assertTrue(
                    (page.parent / target).exists(), (page, target)
                )
