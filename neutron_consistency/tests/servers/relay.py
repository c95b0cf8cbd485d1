"""This load balancer on loopback cuts connections when a test says so."""

import contextlib
import itertools
import select
import socket
import socketserver
import threading

import fixtures


class Relay(fixtures.Fixture):
    def __init__(self, *target_ports):
        super().__init__()
        self.ports = itertools.cycle(target_ports)
        self.cut_after(float('inf'))

    def _setUp(self):
        listener = socketserver.ThreadingTCPServer(('127.0.0.1', 0), _Handler)
        listener.relay, listener.daemon_threads = self, True
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        self.addCleanup(listener.server_close)
        self.addCleanup(listener.shutdown)
        self.port = listener.server_address[1]

    def cut_after(self, messages):
        """Pass on so many messages of the clients, and cut at each other."""
        self.messages_left = messages

    @property
    def has_cut(self):
        return self.messages_left < 0


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server.relay, self.request
        with socket.socket() as server, contextlib.suppress(ConnectionError):
            server.connect(('127.0.0.1', next(relay.ports)))
            while True:
                sender = select.select([client, server], [], [])[0][0]
                data = sender.recv(65536)
                if data and sender is client:
                    relay.messages_left -= 1
                if not data or relay.has_cut:
                    return
                (server if sender is client else client).sendall(data)
