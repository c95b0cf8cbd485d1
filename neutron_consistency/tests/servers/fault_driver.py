"""A mechanism driver that fails when a resource's name says so.

It is no entry point of the package: the Neutron fixture registers it. A name
is ACTION-STAGE[-TAG]. The stages are precommit, postcommit and delete for a
port, and drop for a network. The actions are:

fail      raise an error
kill      SIGKILL this worker
deadlock  raise a database deadlock, the first time only
hold      create the file held-TAG in the server's directory, and wait for
          the file go-TAG

It binds a port whose host is node-PHYSNET-ANYTHING; PHYSNET may be "any".
"""

import os
import pathlib
import signal
import time

from neutron_lib.plugins.ml2 import api
from oslo_config import cfg
from oslo_db import exception as db_exc


def act(stage, resource):
    action, _, rest = (resource.get('name') or '').partition('-')
    wanted, _, tag = rest.partition('-')
    if wanted != stage:
        return
    directory = pathlib.Path(cfg.CONF.state_path)
    if action == 'fail':
        raise RuntimeError(f'injected failure in {stage}')
    if action == 'kill':
        os.kill(os.getpid(), signal.SIGKILL)
    if action == 'deadlock' and not (directory / f'once-{tag}').exists():
        (directory / f'once-{tag}').touch()
        raise db_exc.DBDeadlock()
    if action == 'hold':
        (directory / f'held-{tag}').touch()
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            if (directory / f'go-{tag}').exists():
                return
            time.sleep(0.05)


class FaultDriver(api.MechanismDriver):
    vif_details = {'connectivity': 'l2'}  # where old releases look for it

    def initialize(self):
        pass

    @property
    def connectivity(self):
        return 'l2'

    def create_port_precommit(self, context):
        act('precommit', context.current)

    def create_port_postcommit(self, context):
        act('postcommit', context.current)

    def delete_port_precommit(self, context):
        act('delete', context.current)

    def delete_network_precommit(self, context):
        act('drop', context.current)

    def bind_port(self, context):
        if not context.host.startswith('node-'):
            return
        physnet = context.host.split('-')[1]
        for segment in context.segments_to_bind:
            if physnet in ('any', segment['physical_network']):
                context.set_binding(segment['id'], 'ovs', {}, status='ACTIVE')
                return
