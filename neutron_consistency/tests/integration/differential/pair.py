"""Sends a request to stock and to the plugin, from the very same rows."""

import collections
from concurrent import futures
import json

import fixtures

from neutron_consistency.tests.integration.refusals import cases
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.integration.refusals import world

Result = collections.namedtuple('Result', 'stock ours faults')

# Drawn at random, or counted up also by a transaction that is rolled back.
_DRAWN_COLUMNS = {'segmentation_id', 'vxlan_vni', 'geneve_vni', 'vr_id'}
# A column and a table that OVN's events write, after the answer.
_LATE = {'status', 'provisioningblocks'}
# Neutron makes a project's default group before it looks at the request.
_FIRST_REQUEST = {'network': {'project_id': world.NEIGHBOUR}}


class Pair(fixtures.Fixture):
    def __init__(self, mode):
        super().__init__()
        self._mode = mode

    def _setUp(self):
        mode = self._mode
        self.world = world.fresh(clouds.of(mode, guarded=True), mode)
        self.ours, self.stock = (
            self.world.cloud,
            clouds.of(mode, guarded=False),
        )
        if mode == 'ovn':
            # Its reports change ports at any time after the answer.
            for cloud in self.ours, self.stock:
                cloud.stop_maintenance()
                cloud.ovn.northd.stop()
                self.addCleanup(cloud.ovn.launch_northd)
        self.ours.expect(201, 'POST', 'networks', _FIRST_REQUEST)
        self._saved = world.Saved(self.ours)
        self._before = _content(self.ours, self._saved)

    @property
    def rows(self):
        return self._saved.rows

    def send(self, request, headers):
        """The plugin's rows are those that the next request starts from."""
        saved, before = self._saved, self._before
        result = self._send(request, headers)
        if result.faults and self._mode == 'ovn':
            # In old releases, OVN's maintenance task still runs.
            # A real fault comes again.
            saved.restore()
            self._saved, self._before = saved, before
            result = self._send(request, headers)
        return result

    def _send(self, request, headers):
        self._saved.restore(self.stock)
        with futures.ThreadPoolExecutor() as pool:
            stock, ours = pool.map(
                lambda cloud: cloud.api(*request, headers),
                (self.stock, self.ours),
            )
        self._saved = world.Saved(self.ours)
        before, self._before = self._before, _content(self.ours, self._saved)
        faults = self._faults(request, stock, ours, before, self._before)
        return Result(stock, ours, faults)

    def _faults(self, request, stock, ours, before, after):
        drawn = list(view.DRAWN.finditer(json.dumps(before, default=str)))
        # A new address may by chance be one that another network has.
        known = {each[0]: each[0] for each in drawn if not each['address']}
        on_stock = _content(self.stock, world.Saved(self.stock))
        if cases.is_served(stock):
            return _differences(
                {**on_stock, 'answer': [stock[:2]]},
                {**after, 'answer': [ours[:2]]},
                known,
            )
        if cases.is_served(ours):
            # Only where stock refuses and yet does it, or a part of it.
            is_partial = _differences(before, on_stock, known)
            return [] if is_partial else ['only we serve it']
        if _error(stock) != _error(ours):
            return ["the error is not Neutron's"]
        if _may_set_the_gateway_again(*request):
            known = {}
        known.update({each[0]: each[0] for each in drawn if each['address']})
        return _differences(before, after, known)


def _content(cloud, saved):
    unseen = _DRAWN_COLUMNS | (_LATE if hasattr(cloud, 'ovn') else set())
    tables = {
        table: [
            {k: v for k, v in row.items() if k not in unseen} for row in rows
        ]
        for table, rows in saved.rows.items()
        if table not in view.UNSEEN_TABLES | unseen
    }
    return {**tables, 'ovn': view.northbound(cloud)}


def _differences(expected, found, known):
    return view.differences(
        view.counted(expected, known), view.counted(found, known)
    )


def _error(response):
    body = response.body if isinstance(response.body, dict) else {}
    return response.status, body.get('NeutronError', {}).get('type')


def _may_set_the_gateway_again(method, path, body):
    """A limit in docs/faults.md: only the port's id and MAC are new."""
    asked = set((body or {}).get('router', ()))
    return 'external_gateway_info' in asked and asked & {'ha', 'distributed'}
