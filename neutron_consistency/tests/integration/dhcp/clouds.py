"""The two clouds of this suite, each with a real DHCP agent."""

from neutron_consistency.tests.servers import network_node
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared


@shared.once
def stock():
    database = shared.neutron_database(migrate=False)
    return network_node.DhcpCloud(database, neutron.STOCK)


@shared.once
def guarded():
    return network_node.DhcpCloud(shared.neutron_database())
