"""A route that answers one question about one resource."""

from __future__ import annotations

from typing import Any, Callable

from neutron.pecan_wsgi.controllers import utils
from neutron_lib.plugins import directory
import pecan

from neutron_consistency.api import definition

# From the request's context and its query, to the response's body.
Answer = Callable[[Any, Any], Any]


def resources(path: str, answer: Answer) -> list[Any]:
    plugin = directory.get_plugin(definition.ALIAS)
    controller = _Controller(plugin, answer)
    return [utils.PecanResourceExtension(path, controller, plugin)]


class _Controller(utils.NeutronPecanController):
    """One ordered answer, so Neutron's sorting and paging do not apply."""

    def __init__(self, plugin: Any, answer: Answer) -> None:
        super().__init__(None, None, plugin=plugin)
        self._answer = answer

    @utils.expose(generic=True)
    def index(self, **ignored: Any) -> dict[str, Any]:
        request = pecan.request
        if request.method != 'GET':
            pecan.abort(405)
        context = request.context['neutron_context']
        return self._answer(context, request.GET.mixed())
