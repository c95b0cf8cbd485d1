"""An ML2 whose bulk passes its data around as no release does yet.

The name of a bulk's first port chooses: hide-ports or hide-reservations.
"""

import copy
from unittest import mock

from neutron.plugins.ml2 import plugin
from neutron_lib.callbacks import registry


def _with_dicts(publish):
    """A bulk's event then carries what a single create's does."""

    def changed(resource, event, trigger, payload=None, **keywords):
        if (resource, event) == ('port', 'precommit_create'):
            if payload:
                payload.states = (payload.latest_state.to_dict(),)
            else:
                keywords['port'] = keywords['port'].to_dict()
        if payload:
            keywords['payload'] = payload
        return publish(resource, event, trigger, **keywords)

    return changed


class ChangedMl2(plugin.Ml2Plugin):
    __native_bulk_support = True
    __native_pagination_support = True
    __native_sorting_support = True

    def create_port_bulk(self, context, ports):
        change = ports['ports'][0]['port']['name']
        if change == 'hide-reservations':
            ports = copy.deepcopy(ports)
        if change != 'hide-ports':
            return super().create_port_bulk(context, ports)
        changed = {
            name: _with_dicts(getattr(registry, name))
            for name in ('notify', 'publish')
            if hasattr(registry, name)
        }
        with mock.patch.multiple(registry, **changed):
            return super().create_port_bulk(context, ports)
