"""The blockers' route. Neutron finds the class by this file's name."""

from __future__ import annotations

from typing import Any

from neutron.pecan_wsgi.controllers import utils
from neutron_lib.api import extensions
from neutron_lib.plugins import directory
import pecan

from neutron_consistency.api import blockers_definition
from neutron_consistency.api import definition
from neutron_consistency.api import service


class Consistency_blockers(extensions.APIExtensionDescriptor):
    api_definition = blockers_definition

    @classmethod
    def get_pecan_resources(cls) -> list[Any]:
        plugin = directory.get_plugin(definition.ALIAS)
        controller = _Controller(None, None, plugin=plugin)
        return [
            utils.PecanResourceExtension(
                blockers_definition.ALIAS, controller, plugin
            )
        ]


class _Controller(utils.NeutronPecanController):
    """One ordered answer, so Neutron's sorting and paging do not apply."""

    @utils.expose(generic=True)
    def index(self, **ignored: Any) -> dict[str, Any]:
        request = pecan.request
        if request.method != 'GET':
            pecan.abort(405)
        found = service.get_blockers(
            request.context['neutron_context'], request.GET.mixed()
        )
        return {blockers_definition.BLOCKERS: found}
