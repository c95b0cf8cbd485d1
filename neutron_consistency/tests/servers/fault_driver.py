"""A mechanism driver that fails when a resource's name says so.

It is no entry point of the package: the Neutron fixture registers it. A name
is ACTION-STAGE[-TAG]. The stages are precommit, postcommit and delete for a
port, drop for a network, and ovn for a router whose update is about to be
committed to OVN. The actions are:

fail      raise an error
kill      SIGKILL this worker
deadlock  raise a database deadlock, the first time only
hold      create the file held-TAG in the server's directory, and wait for
          the file go-TAG
doom      hold, and then fail

A request that names no such resource is reached by the file "watch", which
holds HOOK NUMBER ACTION TAG. While it exists, each call of a hook is noted in
the file "calls", and the action is taken at that call of that hook.

It binds a port whose host is node-PHYSNET-ANYTHING; PHYSNET may be "any".
It binds none on a host while the file "down-HOST" exists.
"""

import functools
import os
import pathlib
import signal
import sys
import time

from neutron_lib.plugins.ml2 import api
from oslo_config import cfg
from oslo_db import exception as db_exc
import tenacity

_OVN_CLIENT = 'neutron.plugins.ml2.drivers.ovn.mech_driver.ovsdb.ovn_client'
HOOKS = [
    f'{verb}_{resource}_{moment}commit'
    for resource in ('network', 'subnet', 'port')
    for verb in ('create', 'update', 'delete')
    for moment in ('pre', 'post')
]
_STAGES = {
    'create_port_precommit': 'precommit',
    'create_port_postcommit': 'postcommit',
    'delete_port_precommit': 'delete',
    'delete_network_precommit': 'drop',
}


def act(stage, resource):
    action, _, rest = (resource.get('name') or '').partition('-')
    wanted, _, tag = rest.partition('-')
    if wanted == stage:
        _take(action, stage, tag)


def _note(hook):
    directory = pathlib.Path(cfg.CONF.state_path)
    try:
        wanted, number, action, tag = (directory / 'watch').read_text().split()
    except FileNotFoundError:
        return
    with (directory / 'calls').open('a+') as calls:
        print(hook, file=calls)
        calls.seek(0)
        count = calls.read().split().count(hook)
    if (hook, count) == (wanted, int(number)):
        _take(action, hook, tag)


def _take(action, stage, tag):
    directory = pathlib.Path(cfg.CONF.state_path)
    if action == 'kill':
        os.kill(os.getpid(), signal.SIGKILL)
    if action == 'deadlock' and not (directory / f'once-{tag}').exists():
        (directory / f'once-{tag}').touch()
        raise db_exc.DBDeadlock()
    if action in ('hold', 'doom'):
        (directory / f'held-{tag}').touch()
        deadline, go = time.monotonic() + 120, directory / f'go-{tag}'
        while time.monotonic() < deadline and not go.exists():
            time.sleep(0.05)
    if action in ('fail', 'doom'):
        raise RuntimeError(f'injected failure in {stage}')


def _act_on_router_updates(client):
    """The routes come last in an update, when OVN's router has been read."""
    update, update_routes = client.update_router, client.update_router_routes
    routers = {}

    @functools.wraps(update)
    def noting(self, context, new_router, *args, **kwargs):
        routers[id(context)] = new_router
        return update(self, context, new_router, *args, **kwargs)

    @functools.wraps(update_routes)
    def acting(self, context, *args, **kwargs):
        act('ovn', routers.pop(id(context), {}))
        return update_routes(self, context, *args, **kwargs)

    client.update_router, client.update_router_routes = noting, acting


class FaultDriver(api.MechanismDriver):
    vif_details = {'connectivity': 'l2'}  # where old releases look for it

    def check_vlan_transparency(self, context):
        return True

    def initialize(self):
        # No chassis takes a gateway here. OVN's driver would wait five seconds
        # for each one's host, and hold up all later events of ports.
        client = getattr(sys.modules.get(_OVN_CLIENT), 'OVNClient', None)
        if wait := getattr(client, '_wait_for_active_port_bindings_host', 0):
            wait.retry.wait = tenacity.wait_none()
        if client:
            _act_on_router_updates(client)

    @property
    def connectivity(self):
        return 'l2'

    def bind_port(self, context):
        down = pathlib.Path(cfg.CONF.state_path, f'down-{context.host}')
        if not context.host.startswith('node-') or down.exists():
            return
        physnet = context.host.split('-')[1]
        for segment in context.segments_to_bind:
            if physnet in ('any', segment['physical_network']):
                context.set_binding(segment['id'], 'ovs', {}, status='ACTIVE')
                return


def _hook(name):
    def hook(self, context):
        _note(name)
        if name in _STAGES:
            act(_STAGES[name], context.current)

    return hook


for _name in HOOKS:
    setattr(FaultDriver, _name, _hook(_name))
