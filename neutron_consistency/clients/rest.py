"""Another service, as an authority on what exists.

Each has its options, its proof of privilege, and its "unknown": whatever is
not a positive answer raises Unknown, with the cause and no secret.
keystoneauth is imported on first use: most commands never need it.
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
# A proxy's word that the service did not answer. It may yet do the work.
_GATEWAY_GAVE_UP = (502, 504)


class Authority(abc.ABC):
    service: ClassVar[str]
    service_type: ClassVar[str]
    group: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}
    # The likely cause of a 5xx.
    hint: ClassVar[str] = ''

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._adapter: ks_adapter.Adapter | None = None
        self.start_afresh()

    def start_afresh(self) -> None:
        # Why we ask no more in this pass: each try would wait for a time-out.
        self._gave_up: str | None = None

    @property
    def is_configured(self) -> bool:
        section = self._conf[self.group]
        if 'auth_type' not in section:  # the server registers [nova]'s itself
            self._conf.register_opts(options.client_opts(), self.group)
        with self._explained():
            return bool(section.auth_type or section.auth_section)

    def require(self) -> None:
        if not self.is_configured:
            raise exceptions.NotConfigured(
                f'[{self.group}] has no credentials'
            )

    @abc.abstractmethod
    def prove_privilege(self) -> None:
        """Prove that we see everything. To a weak token, all is a 404.

        :raises Unknown:
        """

    @abc.abstractmethod
    def _endpoint_options(self) -> dict[str, Any]:
        """For keystoneauth's Adapter."""

    def _get(self, path: str, also: int = 200, **params: object) -> Response:
        """:param also: a status that is an answer too."""
        if not self.is_configured:
            raise exceptions.Unknown(f'[{self.group}] has no credentials.')
        response = self._request(
            'GET', path, params=params, headers=dict(self.headers)
        )
        status = response.status_code
        if status in (200, also):
            return response
        if status in (401, 403):
            raise self._too_weak(self._complaint(response))
        hint = self.hint if status >= 500 else ''
        raise exceptions.Unknown(self._complaint(response) + hint)

    def _request(self, method: str, path: str, **kwargs: Any) -> Response:
        """:raises NoAnswer: and so does every later request of this pass."""
        if self._gave_up:
            raise exceptions.Unknown(self._gave_up)
        try:
            with self._explained(exceptions.NoAnswer):
                response = self._connected().request(
                    path, method, raise_exc=False, **kwargs
                )
            if response.status_code in _GATEWAY_GAVE_UP:
                raise exceptions.NoAnswer(self._complaint(response))
        except exceptions.NoAnswer as error:
            self._gave_up = str(error)
            raise
        return response

    def _connected(self) -> ks_adapter.Adapter:
        """Reads the options, and sends nothing."""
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

    def _too_weak(self, why: str) -> exceptions.Unknown:
        return exceptions.Unknown(
            f'The user of [{self.group}] needs the admin role: {why}'
        )

    def _complaint(self, response: Response) -> str:
        message = response.reason
        with contextlib.suppress(Exception):  # a proxy's body can be anything
            # All wrap the message in an object that is named for the error.
            message = next(iter(response.json().values()))['message']
        return text.printable(
            f'{self.service} answered {response.status_code}: {message}'
        )
