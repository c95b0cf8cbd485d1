"""A question route answers one question about one resource."""

from __future__ import annotations

from typing import Any, Callable

from neutron.pecan_wsgi.controllers import utils
from neutron_lib.plugins import directory
import pecan

from neutron_consistency.api import definition

# An answer gets the request's context and query, and returns the body.
Answer = Callable[[Any, Any], Any]


def resources(path: str, answer: Answer) -> list[Any]:
    plugin = directory.get_plugin(definition.ALIAS)
    controller = _Controller(plugin, answer)
    return [utils.PecanResourceExtension(path, controller, plugin)]


class _Controller(utils.NeutronPecanController):
    """The answer has its own order, so Neutron must not sort or page it."""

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
