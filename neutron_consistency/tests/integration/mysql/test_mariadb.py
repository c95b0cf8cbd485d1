"""MariaDB as it is less often run: READ COMMITTED, and a mariadb:// URL.

Under that URL, oslo.db translates none of the server's errors.
"""

import testscenarios

from neutron_consistency.tests.functional import test_checks
from neutron_consistency.tests.functional import test_database
from neutron_consistency.tests.functional import test_network_guard
from neutron_consistency.tests.functional import test_port_history
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

load_tests = testscenarios.load_tests_apply_scenarios


@shared.once
def server():
    return mariadb.MariaDB('--transaction-isolation=READ-COMMITTED')


@shared.once
def cloud():
    database = schema.neutron_database(server())
    database.url = database.url.replace('mysql+', 'mariadb+')
    return neutron.Neutron(database, workers=2)


class OnMariaDb:
    def the_cloud(self):
        return cloud()


class PlantedStateTest(OnMariaDb, test_checks.PlantedStateTest):
    # The first has an index hint for this dialect; the other is a request.
    scenarios = [
        scenario
        for scenario in test_checks.PlantedStateTest.scenarios
        if scenario[0] in ('ipam_leaked_address', 'dhcp_stranded_port')
    ]


class TransactionTest(OnMariaDb, test_database.TransactionTest):
    pass


class InFlightTest(OnMariaDb, test_database.InFlightTest):
    pass


class LateSegmentTest(OnMariaDb, test_network_guard.LateSegmentTest):
    pass


class LatePortTest(OnMariaDb, test_network_guard.LatePortTest):
    pass


class FailingRecordTest(OnMariaDb, test_port_history.FailingRecordTest):
    pass
