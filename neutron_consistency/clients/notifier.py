"""This module sends notifications through [oslo_messaging_notifications]."""

from __future__ import annotations

from concurrent import futures
import functools
import logging
import socket
from typing import Any

from oslo_config import cfg

from neutron_consistency.common import deadline
from neutron_consistency.config import files

LOG = logging.getLogger(__name__)

_PATIENCE_SECONDS = 10
_GROUP = 'oslo_messaging_notifications'
_DRIVER = cfg.MultiStrOpt(
    'driver',
    default=[],
    deprecated_name='notification_driver',
    deprecated_group='DEFAULT',
)


class Notifier:
    """A dead bus causes one wait and a warning, but never stops a repair."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._notifier: Any = None
        self._sending: futures.Future[None] | None = None

    def info(self, event_type: str, payload: dict[str, Any]) -> None:
        try:
            if not self._has_driver:
                return
            self._notifier = self._notifier or self._connect()
        except Exception as error:
            # Its text may quote the transport URL, password and all.
            LOG.warning(
                '%s was not sent (%s): check transport_url.',
                event_type,
                type(error).__name__,
            )
            return
        # A thread sends it, since oslo.messaging may try to connect for ever.
        if not self._sending or self._sending.done():
            # oslo.messaging logs its own errors.
            self._sending = deadline.start(
                lambda: self._notifier.info({}, event_type, payload)
            )
            futures.wait([self._sending], _PATIENCE_SECONDS)
        if not self._sending.done():
            LOG.warning(
                'The message bus does not answer; %s was not sent.', event_type
            )

    @functools.cached_property
    def _has_driver(self) -> bool:
        conf = self._conf
        if _GROUP not in conf:
            # Our twin of the option would clash with that of oslo.messaging.
            conf = cfg.ConfigOpts()
            conf.register_opt(_DRIVER, _GROUP)
            paths = files.loaded(self._conf)
            conf([], default_config_files=paths, default_config_dirs=[])
        return not set(conf[_GROUP].driver) <= {'noop'}

    def _connect(self) -> Any:
        import oslo_messaging  # This is slow, and few commands need it.

        oslo_messaging.set_transport_defaults(control_exchange='neutron')
        return oslo_messaging.Notifier(
            oslo_messaging.get_notification_transport(self._conf),
            publisher_id=f'consistency.{socket.gethostname()}',
        )
