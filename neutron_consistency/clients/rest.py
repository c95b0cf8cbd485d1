"""A keystoneauth client whose failures name their cause, and no secret.

keystoneauth is imported on first use: most commands never need it.
"""

from __future__ import annotations

from typing import Any

from oslo_config import cfg

import neutron_consistency
from neutron_consistency import conf as options
from neutron_consistency import exceptions
from neutron_consistency import text

_DEFAULT_TIMEOUT = 60


class Client:
    service: str
    service_type: str
    group: str

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._adapter: Any = None

    @property
    def is_configured(self) -> bool:
        section = self._conf[self.group]
        if 'auth_type' not in section:  # the server registers [nova]'s itself
            self._conf.register_opts(options.client_opts(), self.group)
        return bool(section.auth_type or section.auth_section)

    def _endpoint_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _request(self, method: str, path: str, **kwargs: Any) -> Any:
        """:raises Unknown: if there was no answer."""
        from keystoneauth1 import exceptions as ks_exc

        try:
            self._adapter = self._adapter or self._connect()
            return self._adapter.request(
                path, method, raise_exc=False, **kwargs
            )
        except (ks_exc.ClientException, cfg.Error, ValueError) as error:
            raise exceptions.Unknown(
                f'Cannot reach {self.service} with [{self.group}]: '
                f'{text.printable(error)}'
            ) from error

    def _connect(self) -> Any:
        from keystoneauth1 import adapter
        from keystoneauth1 import loading

        auth = loading.load_auth_from_conf_options(self._conf, self.group)
        session = loading.load_session_from_conf_options(
            self._conf,
            self.group,
            auth=auth,
            timeout=self._conf[self.group].timeout or _DEFAULT_TIMEOUT,
            app_name='neutron-consistency',
            app_version=neutron_consistency.__version__,
        )
        return adapter.Adapter(
            session, service_type=self.service_type, **self._endpoint_options()
        )

    def _body(self, response: Any, key: str) -> Any:
        try:
            return response.json()[key]
        except (ValueError, KeyError, TypeError):
            raise exceptions.Unknown(
                f'{self.service} answered without "{key}": is the endpoint of '
                f'[{self.group}] right?'
            ) from None

    def _complaint(self, response: Any) -> str:
        try:
            # Both wrap the message in an object that is named for the error.
            message = next(iter(response.json().values()))['message']
        except (
            ValueError,
            AttributeError,
            LookupError,
            TypeError,
            StopIteration,
        ):
            message = response.reason
        return text.printable(
            f'{self.service} answered {response.status_code}: {message}'
        )
