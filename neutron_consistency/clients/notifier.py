"""Notifications, through [oslo_messaging_notifications]."""

from __future__ import annotations

import logging
import socket
import threading
from typing import Any

from oslo_config import cfg

LOG = logging.getLogger(__name__)

_PATIENCE_SECONDS = 10


class Notifier:
    """A dead bus costs one wait and a warning, never a repair."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._notifier: Any = None
        self._idle = threading.Event()
        self._idle.set()

    def info(self, event_type: str, payload: dict[str, Any]) -> None:
        try:
            self._notifier = self._notifier or self._connect()
        except Exception as error:
            # Its text may quote the transport URL, password and all.
            LOG.warning(
                '%s was not sent (%s): check transport_url.',
                event_type,
                type(error).__name__,
            )
            return
        # In a thread, since oslo.messaging may try to connect for ever.
        if self._idle.is_set():
            self._idle.clear()
            threading.Thread(
                target=self._send, args=(event_type, payload), daemon=True
            ).start()
            self._idle.wait(_PATIENCE_SECONDS)
        if not self._idle.is_set():
            LOG.warning(
                'The message bus does not answer; %s was not sent.', event_type
            )

    def _send(self, event_type: str, payload: dict[str, Any]) -> None:
        try:
            self._notifier.info({}, event_type, payload)  # logs its own errors
        finally:
            self._idle.set()

    def _connect(self) -> Any:
        import oslo_messaging  # slow, and most commands send nothing

        oslo_messaging.set_transport_defaults(control_exchange='neutron')
        return oslo_messaging.Notifier(
            oslo_messaging.get_notification_transport(self._conf),
            publisher_id=f'consistency.{socket.gethostname()}',
        )
