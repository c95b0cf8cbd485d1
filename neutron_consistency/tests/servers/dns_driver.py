"""An external DNS driver whose records are files in the server's directory."""

import pathlib

from neutron.services.externaldns import driver
from oslo_config import cfg


def _record(domain, name):
    return pathlib.Path(cfg.CONF.state_path, f'dns-{name}.{domain}')


class FileDriver(driver.ExternalDNSService):
    def __init__(self):
        pass

    def create_record_set(self, context, dns_domain, dns_name, records):
        _record(dns_domain, dns_name).write_text(' '.join(records))

    def delete_record_set(self, context, dns_domain, dns_name, records):
        _record(dns_domain, dns_name).unlink(missing_ok=True)
