"""An external DNS driver whose records are files in the server's directory."""

import pathlib

from neutron.services.externaldns import driver
from neutron_lib.exceptions import dns as dns_exc
from oslo_config import cfg


def _record(domain, name):
    return pathlib.Path(cfg.CONF.state_path, f'dns-{name}.{domain}')


class FileDriver(driver.ExternalDNSService):
    def __init__(self):
        pass

    def create_record_set(self, context, dns_domain, dns_name, records):
        _record(dns_domain, dns_name).write_text(' '.join(records))

    def delete_record_set(self, context, dns_domain, dns_name, records):
        record = _record(dns_domain, dns_name)
        if not record.exists():  # as the Designate driver of old releases
            raise dns_exc.DuplicateRecordSet(dns_name=dns_name)
        record.unlink()
