"""This client calls our routes over the openstack client's connection."""

from __future__ import annotations

from typing import Any, Iterator
import urllib.parse

from osc_lib import exceptions

from neutron_consistency.common import kinds
from neutron_consistency.common import text

_FINDINGS = '/consistency-findings'
_PAGE_SIZE = 1000
_NOT_FOUND = ('FindingNotFound', 'ResourceNotFound')


class Client:
    def __init__(self, network: Any) -> None:
        self._network = network

    def findings(self, **filters: Any) -> Iterator[dict[str, Any]]:
        params = {**filters, 'limit': _PAGE_SIZE}
        while True:
            body = self._call('GET', _FINDINGS, params=params)
            page = body['consistency_findings']
            yield from page
            links = body.get('consistency_findings_links', [])
            if not page or all(link['rel'] != 'next' for link in links):
                return
            params['marker'] = page[-1]['id']

    def finding(self, id: str) -> dict[str, Any]:
        return self._call('GET', _path(id))['consistency_finding']

    def decide(self, id: str, **decision: str) -> None:
        self._call('PUT', _path(id), json={'consistency_finding': decision})

    def resources(self, kind: str, ids: list[str]) -> list[dict[str, Any]]:
        """Return those of Neutron's own resources that the user may see."""
        name = kinds.NEUTRON_COLLECTION[kind]
        path = f'/{name.replace("_", "-")}'
        return self._call('GET', path, params={'id': ids})[name]

    def status(self) -> dict[str, Any]:
        return self._call('GET', '/consistency-status')['consistency_status']

    def blockers(self, **question: str | None) -> list[dict[str, Any]]:
        body = self._call('GET', '/consistency-blockers', params=question)
        return body['consistency_blockers']

    def diagnosis(self, **question: str | None) -> dict[str, Any]:
        return self._call('GET', '/consistency-diagnosis', params=question)

    def _call(self, method: str, path: str, **kwargs: Any) -> Any:
        response = self._network.request(
            path, method, raise_exc=False, **kwargs
        )
        if response.status_code < 400:
            return response.json()
        try:
            error = response.json()['NeutronError']
            message, kind = error['message'], error['type']
        except (ValueError, KeyError, TypeError):
            message, kind = response.reason, None
        if response.status_code == 404 and kind not in _NOT_FOUND:
            message = (
                'This Neutron does not run the consistency plugin, or runs an '
                'older version.'
            )
        raise exceptions.CommandError(
            text.printable(f'{message} (HTTP {response.status_code})')
        )


def _path(id: str) -> str:
    return f'{_FINDINGS}/{urllib.parse.quote(id.strip(), safe="")}'
