"""Sends a second request while the first is held, and then refuses the first.

Whatever the second request was served must still be there afterwards.
"""

import collections
from concurrent import futures

from neutron_consistency.tests.integration.refusals import cases
from neutron_consistency.tests.servers import process

# The driver holds `held` at that call of the hook, and then refuses it. The
# rival may name the first resource that `held` has created as $new.
Race = collections.namedtuple('Race', 'held hook number rival')
Result = collections.namedtuple('Result', 'held rival losses')

_GATEWAY = 'external_gateway_info'


def run(world, cloud, race):
    """Run the race on a cloud that has the world's rows."""
    held = world.with_ids(race.held, world.ids)
    watching = cloud.watch(race.hook, race.number, 'doom')
    with futures.ThreadPoolExecutor() as pool, watching as watch:
        first = pool.submit(cloud.api, *held)
        process.wait_until(
            lambda: watch.is_holding() or first.done(), 'the held request'
        )
        if first.done() and '$new' in str(race.rival):
            raise AssertionError(f'It was not held: {first.result().body}')
        ids = {**world.ids, **_created(cloud, race.held, world.ids)}
        rival = world.with_ids(race.rival, ids)
        second = pool.submit(cloud.api, *rival)
        cases.wait_until_done_or_blocked(cloud, second)
        watch.release()
        first, second = first.result(), second.result()
    is_judged = cases.is_served(second) and not cases.is_served(first)
    losses = list(_losses(cloud, *rival, second.body)) if is_judged else []
    return Result(first, second, losses)


def _created(cloud, call, ids):
    if call.method != 'POST' or '/' in call.path:
        return {}
    query = f'SELECT id FROM {call.path} ORDER BY standard_attr_id DESC'
    count = len(call.body.get(call.path, [call.body]))
    new = [id for id in cloud.db.column(query) if id not in ids.values()]
    return {'new': new[:count][-1]} if new else {}


def _losses(cloud, method, path, body, answer):
    """Yield a line for each thing that the answer showed, and that is gone."""
    action = path.rpartition('/')[2]
    if method == 'DELETE':
        yield from _unless_gone(cloud, path)
    elif action == 'remove_router_interface':
        yield from _unless_gone(cloud, f'ports/{answer["port_id"]}')
    elif action == 'add_router_interface':
        wanted = {'device_id': answer['id']}
        yield from _unless_equal(cloud, f'ports/{answer["port_id"]}', wanted)
    else:
        ((kind, shown),) = answer.items()
        is_bulk = isinstance(shown, list)
        for asked, resource in (
            zip(body[kind], shown) if is_bulk else [(body[kind], shown)]
        ):
            names = {*asked, *[_GATEWAY] * ('external_gateways' in asked)}
            wanted = {name: resource.get(name) for name in names}
            collection = path if method == 'POST' else f'{kind}s'
            its_path = f'{collection}/{resource["id"]}'
            yield from _unless_equal(cloud, its_path, wanted)


def _unless_gone(cloud, path):
    if cloud.api('GET', path).status != 404:
        yield f'{path} is back'


def _unless_equal(cloud, path, wanted):
    response = cloud.api('GET', path)
    if response.status != 200:
        yield f'{path} is gone'
        return
    (now,) = response.body.values()
    for name, value in wanted.items():
        if _unordered(now.get(name)) != _unordered(value):
            yield f'{path} has {name} {now.get(name)}, not {value}'


def _unordered(value):
    if isinstance(value, dict):
        return {name: _unordered(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return sorted(map(_unordered, value), key=str)
    return value
