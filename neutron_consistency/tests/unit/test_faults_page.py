"""The docs show the verdicts that the matrix is held to."""

from oslotest import base

from neutron_consistency.config import options
from neutron_consistency.tests.integration.refusals import matrix
from neutron_consistency.tests.integration.refusals import verdicts
from neutron_consistency.tests.servers import fault_driver
from neutron_consistency.tests.unit.test_docs import read


class FaultsPageTest(base.BaseTestCase):
    def test_the_table_is_current(self):
        self.assertIn(f'\n\n{verdicts.table()}\n', read('docs/matrix.md'))

    def test_each_verdict_is_for_a_cell_and_is_explained(self):
        page = read('docs/faults.md')
        requests = {request.title: request for request in matrix.REQUESTS}
        switches = {option.dest for option in options.GUARD_OPTS}
        for title, causes in verdicts.VERDICTS.items():
            request = requests[title]
            known = {*request.refusals, matrix.FAILS, *request.rivals}
            self.assertEqual(set(), set(causes) - known, title)
            for cell in causes.values():
                if isinstance(cell, dict):
                    self.assertEqual(set(), set(cell) - {*fault_driver.HOOKS})
        for title in requests:
            for verdict in verdicts.of_request(title):
                if isinstance(verdict, verdicts.Limit):
                    self.assertIn(f'**{verdict.heading}.**', page)
                if isinstance(verdict, verdicts.Prevented):
                    self.assertIn(f'\n### {verdict.guard}\n', page)
                    option = f'guard_{verdict.guard.replace("-", "_")}'
                    self.assertIn(option, switches)
