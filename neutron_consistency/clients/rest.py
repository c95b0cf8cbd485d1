"""An authority is another service, which we ask whether something exists.

Anything but a clear answer raises Unknown, with the cause and no secret.
keystoneauth is imported on first use, since most commands never need it.
"""

from __future__ import annotations

import abc
import contextlib
from typing import TYPE_CHECKING, Any, ClassVar, Iterator, Mapping

from oslo_config import cfg

import neutron_consistency
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.config import options
from neutron_consistency.config import substitution

if TYPE_CHECKING:
    from keystoneauth1 import adapter as ks_adapter
    import requests

    Response = requests.Response

_DEFAULT_TIMEOUT = 60
# A proxy sends these when the service is silent. It may yet do the work.
_GATEWAY_GAVE_UP = (502, 504)


class Authority(abc.ABC):
    service: ClassVar[str]
    service_type: ClassVar[str]
    group: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}
    # This names the likely cause of a 5xx.
    hint: ClassVar[str] = ''

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._adapter: ks_adapter.Adapter | None = None
        self.start_afresh()

    def start_afresh(self) -> None:
        # After a request without an answer, the pass sends no other: each
        # would wait for a time-out.
        self._failure: str | None = None

    @property
    def is_configured(self) -> bool:
        section = self._conf[self.group]
        if 'auth_type' not in section:  # Neutron registers those of [nova].
            self._conf.register_opts(options.client_opts(), self.group)
        with self._explained():
            return bool(section.auth_type or section.auth_section)

    def require(self) -> None:
        if not self.is_configured:
            raise exceptions.NotConfigured(
                f'[{self.group}] has no credentials'
            )

    def is_deployed(self) -> bool:
        """Return False for a service that the cloud does without."""
        return True

    @abc.abstractmethod
    def prove_privilege(self) -> None:
        """Raise Unknown unless our user sees every project's resources.

        A service answers 404 for what the user may not see.
        """

    def _endpoint_options(self) -> dict[str, Any]:
        """Return the arguments with which keystoneauth finds the endpoint."""
        ours = self._conf[self.group]
        return {
            'region_name': ours.region_name,
            'interface': ours.valid_interfaces,
        }

    def _get(self, path: str, also: int = 200, **params: object) -> Response:
        """Raise Unknown unless the status is 200, or `also`."""
        if not self.is_configured:
            raise exceptions.Unknown(f'[{self.group}] has no credentials.')
        response = self._request(
            'GET', path, params=params, headers=dict(self.headers)
        )
        status = response.status_code
        if status in (200, also):
            return response
        # A 403 without the service's own message may come from a proxy.
        if status == 403 and _message(response):
            raise self._missing_role(self._complaint(response))
        hint = self.hint if status >= 500 else ''
        raise exceptions.Unknown(self._complaint(response) + hint)

    def _request(self, method: str, path: str, **kwargs: Any) -> Response:
        """Send a request, unless an earlier one of this pass got no answer."""
        if self._failure:
            raise exceptions.Unknown(self._failure)
        try:
            with self._explained(exceptions.NoAnswer):
                response = self._connected().request(
                    path, method, raise_exc=False, **kwargs
                )
            if response.status_code in _GATEWAY_GAVE_UP:
                raise exceptions.NoAnswer(self._complaint(response))
        except exceptions.NoAnswer as error:
            self._failure = str(error)
            raise
        return response

    def _connected(self) -> ks_adapter.Adapter:
        """Return the adapter. This reads the options, and sends nothing."""
        from keystoneauth1 import adapter
        from keystoneauth1 import loading

        if self._adapter:
            return self._adapter
        with self._explained():
            auth = loading.load_auth_from_conf_options(self._conf, self.group)
            session = loading.load_session_from_conf_options(
                self._conf,
                self.group,
                auth=auth,
                timeout=self._conf[self.group].timeout or _DEFAULT_TIMEOUT,
                app_name='neutron-consistency',
                app_version=neutron_consistency.__version__,
            )
            self._adapter = adapter.Adapter(
                session,
                service_type=self.service_type,
                **self._endpoint_options(),
            )
        return self._adapter

    @contextlib.contextmanager
    def _explained(
        self, kind: type[exceptions.Unknown] = exceptions.Unknown
    ) -> Iterator[None]:
        from keystoneauth1 import exceptions as ks_exc

        try:
            yield
        except substitution.ERRORS:
            section = self._conf[self.group].auth_section or self.group
            why = substitution.complaint(self._conf, self.group, section)
            raise exceptions.Unknown(why) from None
        except (ks_exc.ClientException, cfg.Error, OSError, ValueError) as e:
            raise kind(
                f'Cannot reach {self.service} with [{self.group}]: '
                f'{text.shareable(e)}'
            ) from e

    def _body(self, response: Response, key: str) -> Any:
        try:
            return response.json()[key]
        except (ValueError, KeyError, TypeError):
            raise self._not_the_service(f'without "{key}"') from None

    def _not_the_service(self, how: str) -> exceptions.Unknown:
        return exceptions.Unknown(
            f'{self.service} answered {how}: is the endpoint of '
            f'[{self.group}] right?'
        )

    def _missing_role(self, why: str) -> exceptions.MissingRole:
        return exceptions.MissingRole(
            f'The user of [{self.group}] needs the admin role: {why}'
        )

    def _complaint(self, response: Response) -> str:
        message = _message(response) or response.reason
        return text.printable(
            f'{self.service} answered {response.status_code}: {message}'
        )


def _message(response: Response) -> str | None:
    """Return the error's text, if the body is that of an OpenStack service."""
    with contextlib.suppress(Exception):  # A proxy's body can be anything.
        body = response.json()
        # All but Octavia wrap it in an object that is named for the error.
        return body.get('faultstring') or next(iter(body.values()))['message']
    return None
