"""Runs the cases of the matrix, and says what each has damaged.

A request that is refused must leave the cloud as it was. One that is served
must leave what it leaves when nothing fails. Two at once must leave what the
served ones leave when they run one after the other.
"""

import collections
from concurrent import futures
import functools
import itertools
import time

from neutron_consistency.tests.integration.refusals import matrix
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.integration.refusals import (
    world as world_module,
)
from neutron_consistency.tests.servers import http

FAILS = matrix.FAILS
Case = collections.namedtuple('Case', 'cause hook number')
Outcome = collections.namedtuple('Outcome', 'responses damage')

# A rival that is neither done nor waiting for a lock is in Neutron's retries.
_RIVALS_TIME = 10
# OVN reports a port's status after the answer, in another thread. Each reset
# gives that thread all ports again.
_STATUS_TIME = 60


def is_served(response):
    return 200 <= response.status < 300


def wait_until_done_or_blocked(cloud, request):
    deadline = time.monotonic() + _RIVALS_TIME
    while futures.wait([request], 0.1).not_done:
        if cloud.db.lock_waits() or time.monotonic() > deadline:
            return


class Runner:
    """:param patience: seconds after which a request counts as stuck."""

    def __init__(self, world, patience):
        self.world, self._cloud = world, world.cloud
        self.patience, self._healthy = patience, {}

    def _send(self, call):
        return self.world.send(call, timeout=self.patience)

    @functools.cached_property
    def extensions(self):
        listed = self._cloud.expect(200, 'GET', 'extensions')['extensions']
        return {each['alias'] for each in listed}

    def after(self, calls):
        return Runner(self.world.after(calls), self.patience)

    def cases(self, request):
        """Every case of the request, on this release and kind of router."""
        hooks = self._one_by_one(request.call)[1]
        yield from (Case(cause, None, 0) for cause in request.refusals)
        for hook, count in collections.Counter(hooks).items():
            yield from (Case(FAILS, hook, n + 1) for n in range(count))
        for cause in request.rivals:
            # With no hook to hold it in, it can only start with its rival.
            for hook in dict.fromkeys(hooks or [None]):
                yield Case(cause, hook, 1)

    def run(self, request, case):
        if case.cause in request.refusals:
            return self._refuse(request.refusals[case.cause])
        if case.cause == FAILS:
            return self._fail(request.call, case)
        return self._race(request.call, request.rivals[case.cause], case)

    def _one_by_one(self, *calls):
        """The view after the calls (None if one is refused), and the hooks."""
        key = repr(calls)
        if key not in self._healthy:
            self.world.reset()
            with self._cloud.watch() as watch:
                served = all(is_served(self._send(call)) for call in calls)
            self.world.settle()
            left = self.world.view() if served else None
            self._healthy[key] = left, watch.calls
        return self._healthy[key]

    def serves(self, call):
        return self._one_by_one(call)[0] is not None

    def _refuse(self, call):
        self.world.reset()
        response = self._send(call)
        if is_served(response):
            return Outcome([response], None)  # not every release refuses it
        return self._outcome([response], [self.world.at_first])

    def _fail(self, call, case):
        healthy, _ = self._one_by_one(call)
        self.world.reset()
        with self._cloud.watch(case.hook, case.number):
            response = self._send(call)
        expected = healthy if is_served(response) else self.world.at_first
        return self._outcome([response], [expected])

    def _race(self, call, rival, case):
        self.world.reset()
        holding = self._cloud.watch(case.hook or 'none', case.number, 'hold')
        with futures.ThreadPoolExecutor() as pool, holding as watch:
            first = pool.submit(self._send, call)
            if case.hook:
                watch.wait()
            second = pool.submit(self._send, rival)
            wait_until_done_or_blocked(self._cloud, second)
            watch.release()
            responses = [first.result(), second.result()]
        if any(response.status == http.CUT_OFF for response in responses):
            self._cloud.restart()  # it would retry for minutes more
            return Outcome(responses, ['request is stuck'])

        served = [c for c, r in zip((call, rival), responses) if is_served(r)]
        orders = list(itertools.permutations(served))
        if served == [call, call]:
            orders.append([call])  # a delete, say, that both have carried out
        return self._outcome(responses, self._views_after(orders))

    def _views_after(self, orders):
        """Made only if needed, and the race's own state is then put back."""
        for order in orders:
            if repr(tuple(order)) not in self._healthy:
                raced = world_module.Saved(self._cloud)
                self._one_by_one(*order)
                raced.restore()
            if left := self._one_by_one(*order)[0]:
                yield left

    def _outcome(self, responses, acceptable):
        patience = _STATUS_TIME if self.world.mode == 'ovn' else 0
        deadline = time.monotonic() + patience
        while True:
            acceptable, views = itertools.tee(acceptable)
            damage = self._damage(views)
            is_early = any(d.startswith(view.PORT_STATUS) for d in damage)
            if not is_early or time.monotonic() >= deadline:
                return Outcome(responses, damage)
            time.sleep(0.5)

    def _damage(self, acceptable):
        found, damages = self.world.view(), []
        for expected in acceptable:
            if expected == found:
                return []
            damages.append(view.differences(expected, found))
        return min(damages, key=len, default=['requests are both served'])
