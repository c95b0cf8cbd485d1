"""This adds the blockers' route. Neutron finds it by the file's name."""

from __future__ import annotations

from typing import Any

from neutron_lib.api import extensions

from neutron_consistency.api import blockers_definition
from neutron_consistency.api import question_route
from neutron_consistency.api import service


class Consistency_blockers(extensions.APIExtensionDescriptor):
    api_definition = blockers_definition

    @classmethod
    def get_pecan_resources(cls) -> list[Any]:
        return question_route.resources(
            blockers_definition.ALIAS, service.get_blockers
        )
