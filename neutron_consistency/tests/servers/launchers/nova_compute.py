"""nova-compute, with the faults that the words of a server's name ask for.

reschedule   the first spawn fails, so Nova tries the other host
keep-ports   a reschedule leaves the ports, as Nova did before it was fixed
reallocate   ...and the next host is not told, so it makes more (LP 1597596)
lose-cache   ...nor does it find the first ports in the server's cache
deaf         Neutron's events do not refresh that cache
lose-reply   the reply to the first POST of a port times out
no-token     a port's POST has no service token, as with no [service_user]
fail-unbind  Neutron refuses the update that unbinds a port
skip-delete  Nova deletes neither ports nor inactive bindings
abort-move   the first live migration fails, and is rolled back
late-switch  ...and the target's binding is activated just before its delete
fail-rebuild the spawn of the first evacuation fails
hold-STAGE   create the file held-ID and wait for go-ID. STAGE is "claim", or
             the task state in which the driver is called.
"""

from nova.cmd import compute  # first, because it monkey-patches

# isort: split
import functools
import pathlib
import sys
import threading
import time
import uuid

from nova import config
from nova import exception
from nova import objects
from nova.network import model
from nova.network import neutron
from oslo_messaging._drivers import amqpdriver
import requests

_request = threading.local()


def asks(instance, fault):
    return fault in instance.display_name.split()


def first_time(instance, fault):
    """Both computes run in one directory, so a file tells the other."""
    marker = pathlib.Path(f'{fault}-{instance.uuid}')
    if not asks(instance, fault) or marker.exists():
        return False
    marker.touch()
    return True


def hold(instance, stage):
    if asks(instance, f'hold-{stage}'):
        pathlib.Path(f'held-{instance.uuid}').touch()
        while not pathlib.Path(f'go-{instance.uuid}').exists():
            time.sleep(0.2)


def in_driver(real, driver, context, instance, *args, **kwargs):
    if 'network_info' in kwargs:
        kwargs['network_info'].wait()  # a build makes its ports meanwhile
    if first_time(instance, 'reschedule'):
        raise exception.ComputeResourcesUnavailable(reason='injected')
    hold(instance, instance.task_state)
    is_rebuild = instance.task_state == 'rebuild_spawning'
    if is_rebuild and first_time(instance, 'fail-rebuild'):
        raise exception.NovaException('injected')
    return real(driver, context, instance, *args, **kwargs)


def migrate(real, driver, context, instance, dest, post, recover, *args):
    hold(instance, instance.task_state)
    if first_time(instance, 'abort-move'):
        return recover(context, instance, dest, args[-1])
    return real(driver, context, instance, dest, post, recover, *args)


def delete_bindings(real, api, context, ports, host):
    if vars(_request).pop('late_switch', False):
        client = neutron.get_client(context, admin=True)
        for port in ports:
            client.activate_port_binding(port['id'], host)
    real(api, context, ports, host)


def offload(real, manager, context, instance, *args, **kwargs):
    _request.fail_update = asks(instance, 'fail-unbind')
    real(manager, context, instance, *args, **kwargs)


def clean_up_networks(real, manager, context, instance, networks):
    if not asks(instance, 'keep-ports'):
        return real(manager, context, instance, networks)
    if asks(instance, 'reallocate'):
        instance.system_metadata['network_allocated'] = 'False'
    if asks(instance, 'lose-cache'):
        neutron.update_instance_cache_with_nw_info(
            manager.network_api, context, instance, model.NetworkInfo()
        )


def receive_events(real, manager, context, instances, events):
    if not any(asks(instance, 'deaf') for instance in instances):
        real(manager, context, instances, events)


def create_port(real, api, context, client, instance, *args):
    _request.lose_reply = first_time(instance, 'lose-reply')
    _request.no_token = asks(instance, 'no-token')
    return real(api, context, client, instance, *args)


def send(real, session, request, **kwargs):
    creates = request.method == 'POST' and request.url.endswith('/ports')
    if creates and _request.no_token:
        del request.headers['X-Service-Token']
    response = real(session, request, **kwargs)
    if creates and vars(_request).pop('lose_reply', False):
        raise requests.ReadTimeout('injected')  # keystoneauth retries
    return response


def claim_ports(real, api, context, instance, *args):
    hold(instance, 'claim')
    return real(api, context, instance, *args)


def deallocate(real, api, context, instance, **kwargs):
    _request.fail_update = asks(instance, 'fail-unbind')
    if not asks(instance, 'skip-delete'):
        real(api, context, instance, **kwargs)


def update_port(real, client, *args, **kwargs):
    if vars(_request).pop('fail_update', False):
        raise neutron.neutron_client_exc.ServiceUnavailable()
    return real(client, *args, **kwargs)


def set_up_host(real, api, context, instance, host=None, teardown=False):
    is_rollback = teardown and host not in (None, instance.host)
    _request.late_switch = is_rollback and first_time(instance, 'late-switch')
    if not (teardown and asks(instance, 'skip-delete')):
        real(api, context, instance, host, teardown)


def servers_to_heal(manager):
    """With an empty list, the heal task would take every server."""
    asked = pathlib.Path().glob('heal-*')
    return [*(path.name[len('heal-') :] for path in asked), str(uuid.uuid4())]


def await_reply(real, waiters, message_id, timeout):
    """No fault: its naps of half a second would be most of a boot."""
    deadline = time.monotonic() + 1
    while waiters._queues[message_id].empty() and time.monotonic() < deadline:
        time.sleep(0.005)
    return real(waiters, message_id, timeout)


def wrap(owner, name, wrapper):
    real = getattr(owner, name)

    @functools.wraps(real)
    def method(*args, **kwargs):
        return wrapper(real, *args, **kwargs)

    setattr(owner, name, method)


def main():
    # The manager reads its options on import.
    config.parse_args(sys.argv)
    config.parse_args = lambda argv: None
    objects.register_all()
    from nova.compute.manager import ComputeManager
    from nova.virt.fake import FakeDriver

    ComputeManager._instance_uuids_to_heal = property(servers_to_heal)
    wrap(FakeDriver, 'spawn', in_driver)
    wrap(FakeDriver, 'live_migration', migrate)
    wrap(ComputeManager, '_shelve_offload_instance', offload)
    wrap(neutron.API, '_delete_port_bindings', delete_bindings)
    wrap(ComputeManager, '_cleanup_allocated_networks', clean_up_networks)
    wrap(ComputeManager, 'external_instance_event', receive_events)
    wrap(neutron.API, '_create_port_minimal', create_port)
    wrap(neutron.API, '_update_ports_for_instance', claim_ports)
    wrap(neutron.API, 'deallocate_for_instance', deallocate)
    wrap(neutron.API, 'setup_networks_on_host', set_up_host)
    wrap(neutron.clientv20.Client, 'update_port', update_port)
    wrap(requests.Session, 'send', send)
    wrap(amqpdriver.ReplyWaiters, 'get', await_reply)
    compute.main()


if __name__ == '__main__':
    main()
