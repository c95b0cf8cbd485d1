"""This client calls Octavia's API as the user of [consistency_neutron]."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple
import uuid

from neutron_consistency.clients import keystone
from neutron_consistency.common import exceptions

_BALANCERS, _AMPHORAE = 'lbaas/loadbalancers', 'octavia/amphorae'


class Balancer(NamedTuple):
    """The fields have the names that Octavia gives them."""

    id: str
    project_id: str
    provider: str
    provisioning_status: str
    vip_address: str | None
    vip_network_id: str | None
    vip_port_id: str | None

    @property
    def is_pending(self) -> bool:
        return self.provisioning_status.startswith('PENDING')


class Octavia(keystone.TokenUser):
    """Each method raises Unknown unless Octavia gives a clear answer."""

    service = 'Octavia'
    service_type = 'load-balancer'

    def start_afresh(self) -> None:
        super().start_afresh()
        # Once Keystone has failed, each try could wait for a time-out.
        self._no_catalog: str | None = None

    def require(self) -> None:
        """Require nothing. A check asks only once it has seen a suspect."""

    def is_deployed(self) -> bool:
        return self.is_configured and bool(self._root())

    def prove_privilege(self) -> None:
        """Prove that our lists have the load balancers of every project.

        To a weaker user, Octavia shortens a list in silence. But it refuses
        a request that names another project.
        """
        stranger = uuid.uuid4().hex
        response = self._get(self._url(_BALANCERS), project_id=stranger)
        self._body(response, 'loadbalancers')

    def balancers(self, network_id: str | None = None) -> list[Balancer]:
        """List at least those whose VIP is on the network, or else all."""
        found = self._list(
            _BALANCERS, fields=Balancer._fields, vip_network_id=network_id
        )
        return [Balancer(*map(e.__getitem__, Balancer._fields)) for e in found]

    def has_balancer(self, id: str) -> bool:
        return self._has(_BALANCERS, id, 'loadbalancer')

    def has_amphora(self, id: str) -> bool:
        return self._has(_AMPHORAE, id, 'amphora')

    def is_an_amphoras(self, port_id: str) -> bool:
        """Old releases give a failed amphora's port to the next one."""
        found = self._list(_AMPHORAE, vrrp_port_id=port_id)
        return any(each['vrrp_port_id'] == port_id for each in found)

    def monitored_subnets(self, balancer_id: str) -> set[str | None]:
        """Return the subnet of each member that a health monitor watches."""
        return {
            member['subnet_id']
            for pool in self._list('lbaas/pools', loadbalancer_id=balancer_id)
            if pool['healthmonitor_id']
            for member in self._list(f'lbaas/pools/{pool["id"]}/members')
        }

    def _has(self, path: str, id: str, key: str) -> bool:
        """Octavia answers 403, not 404, for what the user may not see."""
        response = self._get(self._url(f'{path}/{id}'), also=404)
        if response.status_code == 200:
            return bool(self._body(response, key))
        # A proxy's 404, or one for a wrong path, does not name the resource.
        if id not in str(self._body(response, 'faultstring')):
            raise self._not_the_service(f'404 without naming the {key}')
        return False

    def _list(self, path: str, **query: object) -> Iterator[dict[str, Any]]:
        """Ask for each page, since Octavia's own link drops our filters."""
        key, markers = path.rpartition('/')[2], set()
        while True:
            response = self._get(self._url(path), 200, **query)
            page = self._body(response, key)
            yield from page
            links = response.json().get(f'{key}_links') or []
            if not (page and any(each['rel'] == 'next' for each in links)):
                return
            query['marker'] = marker = page[-1]['id']
            if marker in markers:
                raise exceptions.Unknown(
                    f"Octavia's list of {key} has no end."
                )
            markers.add(marker)

    def _url(self, path: str) -> str:
        if not (root := self._root()):
            raise exceptions.Unknown('The catalog has no Octavia.')
        return f'{root}/v2/{path}'

    def _root(self) -> str | None:
        """Return the catalog's URL, without the version that it may end in."""
        from keystoneauth1 import exceptions as ks_exc

        if self._no_catalog:
            raise exceptions.Unknown(self._no_catalog)
        session: Any = self._connected().session
        try:
            with self._explained():
                catalog = session.auth.get_access(session).service_catalog
        except exceptions.Unknown as error:
            self._no_catalog = str(error)
            raise
        try:
            url = catalog.url_for(
                self.service_type, **self._endpoint_options()
            )
        except ks_exc.CatalogException:
            return None
        return re.sub(r'(/v2(\.0)?)?/*$', '', url, count=1)

    def _not_the_service(self, how: str) -> exceptions.Unknown:
        return exceptions.Unknown(
            f'Octavia answered {how}: is its endpoint in the catalog right?'
        )
