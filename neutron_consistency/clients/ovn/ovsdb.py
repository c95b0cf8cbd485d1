"""This client speaks OVSDB (RFC 7047), one request at a time.

It keeps no replica. The `ovs` library is made for replicas, and without its
optional C extension it parses JSON in Python.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import socket
import ssl
import time
from typing import (
    Any,
    Collection,
    Dict,
    Iterable,
    Iterator,
    List,
    NamedTuple,
    Sequence,
)

from neutron_consistency.common import exceptions
from neutron_consistency.common import text

# This is a row's columns, or one operation, as the protocol spells it.
Json = Dict[str, Any]
Clause = List[Any]

NO_UUID = '00000000-0000-0000-0000-000000000000'
# For more than this, reading a whole table is cheaper than searching it.
FEW = 40

# The server does nothing else while it answers, so each request is small.
_ROWS_AT_ONCE = 500
_SEARCHES_AT_ONCE = 20
_SECONDS_AT_ONCE = 0.1
# A cluster elects a new leader well within this time.
_ELECTION_SECONDS = 20
_CONNECT_SECONDS = 5
# A load balancer cuts a connection whose server is dead, and may send the next
# one to a live server.
_CUT = (
    ConnectionResetError,
    BrokenPipeError,
    ssl.SSLEOFError,
    ssl.SSLZeroReturnError,
)
_ATTEMPTS = 3


def reference(uuid: str) -> list[str]:
    return ['uuid', uuid]


def set_of(values: Iterable[object]) -> list[Any]:
    return ['set', list(values)]


def map_of(pairs: dict[str, str]) -> list[Any]:
    return ['map', sorted(map(list, pairs.items()))]


def refers_to(column: str, uuid: str) -> Clause:
    return [column, 'includes', reference(uuid)]


def members(value: Any) -> list[Any]:
    """Return the atoms of a set, or the pairs of a map. One atom is a set."""
    is_many = isinstance(value, list) and value[0] in ('set', 'map')
    return value[1] if is_many else [value]


class Row(NamedTuple):
    """Reading a column that was not fetched raises KeyError."""

    table: str
    uuid: str
    columns: Json

    def __str__(self) -> str:
        return f'{self.table} row {self.uuid}'

    def all(self, column: str) -> list[Any]:
        """Return the members of a set, with a reference as its UUID."""
        value = self.columns[column]
        if type(value) is not list:
            return [value]
        if value[0] == 'uuid':
            return [value[1]]
        return [v[1] if type(v) is list else v for v in value[1]]

    def one(self, column: str) -> Any:
        value = self.columns[column]
        if type(value) is not list:
            return value
        return self.all(column)[0] if value[1] else None

    def map(self, column: str) -> dict[str, str]:
        return dict(self.columns[column][1])

    def only(self, *names: str) -> Row:
        return self._replace(columns={n: self.columns[n] for n in names})

    @property
    def name(self) -> str:
        return self.columns['name']

    @property
    def external_ids(self) -> dict[str, str]:
        return self.map('external_ids')


class Tls(NamedTuple):
    private_key: str
    certificate: str
    ca_cert: str

    def wrap(self, plain: socket.socket) -> socket.socket:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # Open vSwitch's certificates name no host, so only the CA counts.
        context.check_hostname = False
        context.load_verify_locations(self.ca_cert)
        context.load_cert_chain(self.certificate, self.private_key)
        return context.wrap_socket(plain)


class _NotReady(ConnectionError):
    """A server cannot be used now, but an election may change that."""


class Database:
    """This is one database, on the first usable server of `remotes`.

    :param leader_only: Refuse a follower of a cluster, which may be behind.
    """

    def __init__(
        self,
        name: str,
        remotes: Sequence[str],
        tls: Tls,
        timeout: float,
        leader_only: bool = True,
    ) -> None:
        self.name, self._remotes = name, remotes
        self._leader_only = leader_only
        self._tls, self._timeout = tls, timeout
        self._socket: socket.socket | None = None
        self._schema: Json | None = None
        # Once this is set, we ask no more: each try would wait for a time-out.
        self._gave_up: str | None = None
        self.remote: str | None = None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    @property
    def schema(self) -> Json:
        if self._schema is None:
            self._schema = self._read('get_schema', [self.name])
        return self._schema

    @property
    def tables(self) -> Json:
        """Return the tables of the schema, by name."""
        return self.schema['tables']

    def select(self, table: str, columns: str, *where: Clause) -> list[Row]:
        """Return the rows that match every clause.

        :param columns: Separate the names with spaces. Empty means all.
        """
        return self._select(table, columns, [list(where)])[0]

    def search(
        self, table: str, columns: str, clauses: Iterable[Clause]
    ) -> Iterator[list[Row]]:
        """Yield the rows of each clause. Each costs a walk of the table."""
        return self._paced(table, columns, clauses, 1, _SEARCHES_AT_ONCE)

    def any_of(
        self, table: str, columns: str, clauses: Iterable[Clause]
    ) -> list[Row]:
        """Return the rows that match at least one clause."""
        found = itertools.chain(*self.search(table, columns, clauses))
        return list({row.uuid: row for row in found}.values())

    def named(
        self, table: str, columns: str, names: Collection[str] | None
    ) -> Iterable[Row]:
        """Return the rows that have one of the names, or with None, all."""
        columns = columns and f'name {columns}'
        if names is not None and len(names) <= FEW:
            return self.any_of(
                table, columns, (['name', '==', n] for n in names)
            )
        rows = self.walk(table, columns)
        return (row for row in rows if names is None or row.name in names)

    def holders(
        self, table: str, column: str, row: Row, columns: str = 'name'
    ) -> list[Row]:
        """Return the table's rows whose column refers to this one."""
        return self.select(table, columns, refers_to(column, row.uuid))

    def get(
        self,
        table: str,
        columns: str,
        uuids: Iterable[str],
        at_once: int = _ROWS_AT_ONCE,
    ) -> Iterator[Row]:
        """Yield those of the rows that still exist."""
        clauses = (['_uuid', '==', reference(uuid)] for uuid in uuids)
        found = self._paced(table, columns, clauses, at_once // 10, at_once)
        return itertools.chain.from_iterable(found)

    def walk(
        self, table: str, columns: str, at_once: int = _ROWS_AT_ONCE
    ) -> Iterator[Row]:
        uuids = [row.uuid for row in self.select(table, '_uuid')]
        return self.get(table, columns, uuids, at_once)

    def write(self, operations: list[Json]) -> None:
        """Send the operations as one transaction.

        :raises Changed: if one of its `wait` operations does not hold.
        :raises NoAnswer: if we cannot tell whether it was committed.
        """
        self._connect()
        try:
            results = self._call('transact', [self.name, *operations])
        except OSError as error:
            self.close()
            raise exceptions.NoAnswer(
                f'{self.name} did not confirm the change: {error}.'
            ) from error
        failure = _failure(results) or ''
        if failure.startswith('timed out'):
            raise exceptions.Changed('Its rows in OVN have changed.')
        if failure.startswith(('not leader', 'lost leadership', 'cluster')):
            raise exceptions.NoAnswer(f'{self.name} lost its leader.')
        if failure:
            raise exceptions.Refused(f'{self.name} refused: {failure}')

    def _paced(
        self,
        table: str,
        columns: str,
        clauses: Iterable[Clause],
        size: int,
        most: int,
    ) -> Iterator[list[Row]]:
        """Send the clauses in batches, sized by the last answer's speed."""
        rest = iter(clauses)
        while batch := [[c] for c in itertools.islice(rest, max(size, 1))]:
            began = time.monotonic()
            found = self._select(table, columns, batch)
            seconds = max(time.monotonic() - began, 0.001)
            size = min(int(len(batch) * _SECONDS_AT_ONCE / seconds), most)
            yield from found

    def _select(
        self, table: str, columns: str, wheres: list[list[Clause]]
    ) -> list[list[Row]]:
        operation: Json = {'op': 'select', 'table': table}
        if columns:
            operation['columns'] = sorted({'_uuid', *columns.split()})
        operations = [{**operation, 'where': where} for where in wheres]
        results = self._read('transact', [self.name, *operations])
        if failure := _failure(results):
            raise exceptions.Unknown(f'{self.name} refused: {failure}')
        return [[_row(table, row) for row in r['rows']] for r in results]

    def _read(self, method: str, params: list[Any]) -> Any:
        """Send a read. If the connection breaks, send it on a new one."""
        for _ in range(len(self._remotes) + 1):
            self._connect()
            try:
                return self._call(method, params)
            except OSError as error:
                self.close()
                why = f'{self.remote}: {error}'
        raise self._give_up(why)

    def _connect(self) -> None:
        if self._gave_up:
            raise exceptions.Unknown(self._gave_up)
        deadline = time.monotonic() + _ELECTION_SECONDS
        failures = 0
        while not self._socket:
            errors = {}
            for remote in self._remotes:
                try:
                    return self._open(remote)
                except (OSError, ValueError, OverflowError) as error:
                    self.close()
                    errors[remote] = error
            if _NotReady not in map(type, errors.values()):
                was_cut = any(isinstance(e, _CUT) for e in errors.values())
                failures += 1 if was_cut else _ATTEMPTS
            if failures >= _ATTEMPTS or time.monotonic() > deadline:
                whys = (f'{remote}: {why}' for remote, why in errors.items())
                raise self._give_up('; '.join(whys))
            time.sleep(0.3)

    def _give_up(self, why: str) -> exceptions.Unknown:
        self._gave_up = text.printable(f'{self.name} is out of reach ({why}).')
        return exceptions.Unknown(self._gave_up)

    def _open(self, remote: str) -> None:
        kind, _, place = remote.partition(':')
        seconds = min(_CONNECT_SECONDS, self._timeout)
        if kind == 'unix':
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.settimeout(seconds)
            self._socket.connect(place)
        elif kind in ('tcp', 'ssl'):
            host, _, port = place.rpartition(':')
            address = (host.strip('[]'), int(port))
            self._socket = socket.create_connection(address, seconds)
        else:
            raise ValueError('expected tcp:IP:PORT, ssl:IP:PORT or unix:FILE')
        if kind == 'ssl':
            self._socket = self._tls.wrap(self._socket)
        self._socket.settimeout(self._timeout)
        self._require_current_data()
        self.remote = remote

    def _require_current_data(self) -> None:
        """Raise ConnectionError if this server's rows may be out of date."""
        ask = {
            'op': 'select',
            'table': 'Database',
            'where': [['name', '==', self.name]],
            'columns': ['connected', 'leader', 'model'],
        }
        rows = self._call('transact', ['_Server', ask])[0].get('rows')
        if not rows:
            raise ConnectionError('it does not serve this database')
        state = rows[0]
        model = state['model']
        if not state['connected']:
            raise _NotReady('it is cut off from the other servers')
        if model == 'clustered' and self._leader_only and not state['leader']:
            raise _NotReady('it is not the leader')
        if model == 'standalone':
            # A standby calls itself connected, even when it is not. It shows
            # itself only by refusing a transaction, such as this empty one.
            nothing = {'op': 'commit', 'durable': False}
            if _failure(self._call('transact', [self.name, nothing])):
                raise ConnectionError(
                    'it is read-only, like a standby, whose rows may be old'
                )

    def _call(self, method: str, params: list[Any]) -> Any:
        self._send({'id': 0, 'method': method, 'params': params})
        for message in self._messages():
            if message.get('method') == 'echo':
                echo = {'id': message['id'], 'result': message['params']}
                self._send({**echo, 'error': None})
            elif message.get('error'):
                raise ConnectionError(f'it answered {message["error"]}')
            elif message.get('id') == 0:
                return message['result']
        raise ConnectionResetError('it closed the connection')

    def _send(self, message: Json) -> None:
        assert self._socket
        self._socket.sendall(json.dumps(message).encode())

    def _messages(self) -> Iterator[Json]:
        """Yield each message. Only parsing it shows where one ends."""
        assert self._socket
        data, decoder = bytearray(), json.JSONDecoder()
        while chunk := self._socket.recv(1 << 20):
            data += chunk
            if not data.startswith(b'{'):
                raise ConnectionError('it does not speak OVSDB')
            with contextlib.suppress(ValueError):
                while data.endswith(b'}'):
                    received = data.decode()
                    message, end = decoder.raw_decode(received)
                    data = bytearray(received[end:].encode())
                    yield message


def _row(table: str, columns: Json) -> Row:
    columns.pop('_version', None)
    return Row(table, columns.pop('_uuid')[1], columns)


def _failure(results: list[Json | None]) -> str | None:
    for result in results:
        if result and 'error' in result:
            why = f'{result["error"]}: {result.get("details", "")}'
            return text.printable(why)
    return None
