import runpy

import testtools

from neutron_consistency.tests.servers.venvs import ROOT


class MutationListTest(testtools.TestCase):
    def test_each_change_still_fits_the_source(self):
        tool = runpy.run_path(str(ROOT / 'tools/mutations.py'))
        for mutation in tool['MUTATIONS']:
            source = (ROOT / tool['PACKAGE'] / mutation.path).read_text()
            changed = mutation.apply(source)
            self.assertNotEqual(source, changed)
            compile(changed, mutation.path, 'exec')
