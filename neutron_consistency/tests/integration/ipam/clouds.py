"""Neutron servers with our IPAM driver."""

import re

from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared

_RETRY = 'Retry wrapper got retriable exception: (.*)'


def config(driver='consistency'):
    """Neutron logs its retries, for retries() to read."""
    levels = 'neutron_lib.db.api=DEBUG,sqlalchemy=WARN,stevedore=WARN'
    return {'DEFAULT': {'ipam_driver': driver, 'default_log_levels': levels}}


def retries(cloud):
    """The error behind each of the server's retries."""
    return re.findall(_RETRY, cloud.log)


@shared.once
def with_plugin():
    return neutron.Neutron(
        shared.neutron_database(), config=config(), workers=2
    )


def counts(statements):
    """Those with which our driver counts an IPv4 subnet's reservations."""
    return [each for each in statements if 'inet_aton(' in each]
