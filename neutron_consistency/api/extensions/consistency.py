"""This adds the findings' routes. Neutron finds it by the file's name."""

from __future__ import annotations

from typing import Any

from neutron.api.v2 import resource_helper
from neutron.pecan_wsgi.controllers import utils
from neutron_lib.api import extensions
from neutron_lib.plugins import directory
import pecan

from neutron_consistency.api import definition


class Consistency(extensions.APIExtensionDescriptor):
    api_definition = definition

    @classmethod
    def get_resources(cls) -> list[Any]:
        return resource_helper.build_resource_info(
            {definition.FINDINGS: definition.FINDING},
            definition.RESOURCE_ATTRIBUTE_MAP,
            definition.ALIAS,
            translate_name=True,
        )

    @classmethod
    def get_pecan_resources(cls) -> list[Any]:
        plugin = directory.get_plugin(definition.ALIAS)
        controller = _StatusController(plugin)
        return [
            utils.PecanResourceExtension(
                'consistency-status', controller, plugin
            )
        ]


class _StatusController(utils.NeutronPecanController):
    """The status is no collection, so Neutron's hooks have no work here."""

    def __init__(self, plugin: Any) -> None:
        super().__init__(None, None, plugin=plugin)

    @utils.expose(generic=True)
    def index(self, **ignored: Any) -> dict[str, Any]:
        if pecan.request.method != 'GET':
            pecan.abort(405)
        context = pecan.request.context['neutron_context']
        return {definition.STATUS: self.plugin.get_consistency_status(context)}
