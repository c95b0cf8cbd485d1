import subprocess
import sys

import testtools

_PROGRAM = """
import sys
from neutron_consistency.compat import large_imports
with large_imports.postponed():
    from neutron_consistency import drafting
    from openstack import exceptions
print(sorted({'openstack', 'pygments', 'pyroute2'} & sys.modules.keys()))
print(issubclass(exceptions.SDKException, Exception))
"""


class LargeImportsTest(testtools.TestCase):
    def test_neutron_loads_without_them_and_can_still_use_them(self):
        out = subprocess.check_output(
            [sys.executable, '-W', 'ignore', '-c', _PROGRAM], text=True
        )
        self.assertEqual('[]\nTrue\n', out)
