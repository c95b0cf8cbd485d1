"""The two clouds of this suite, each with an OVN of its own."""

from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import shared


@shared.once
def stock():
    return ovn.OvnCloud(shared.neutron_database(migrate=False), ovn.STOCK)


@shared.once
def guarded():
    # The worker repairs nothing that the guards' tests look for.
    options = {
        'scan_interval': 2,
        'grace_period': 1,
        'auto_repair': 'port-missing-router',
    }
    return ovn.OvnCloud(
        shared.neutron_database(), ovn.GUARDED, {'consistency': options}
    )
