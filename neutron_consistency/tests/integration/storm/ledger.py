"""What the API has told the storm's clients, to hold it to afterwards."""

import math
import time

from neutron_consistency.tests.servers import http


def addresses_of(port):
    return {(ip['subnet_id'], ip['ip_address']) for ip in port['fixed_ips']}


class Claim:
    """The time for which a port has surely had these addresses."""

    def __init__(self, port):
        self.port_id, self.addresses = port['id'], addresses_of(port)
        self.since, self.until = time.time(), math.inf


class Ledger:
    """Each port belongs to one client, so no lock is needed."""

    def __init__(self):
        self.requests = []  # (kind, status)
        self.bulks = {}  # the status, by the device_id of the bulk's ports
        self.claims = []
        # A claim by port id; None while the outcome of an update is in doubt.
        self.live = {}

    def confirm(self, port):
        claim = self.live[port['id']] = Claim(port)
        self.claims.append(claim)

    def doubt(self, port_id):
        """The port is about to be changed."""
        if self.live[port_id]:
            self.live[port_id].until = time.time()
        self.live[port_id] = None

    def forget(self, port_id):
        self.doubt(port_id)
        del self.live[port_id]

    def bulk_failed(self, device_id):
        return self.bulks.get(device_id, 0) >= 400

    def bulk_cut_off(self, device_id):
        return self.bulks.get(device_id) == http.CUT_OFF
