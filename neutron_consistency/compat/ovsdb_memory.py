"""A database in memory stands in for an OVSDB server, behind Neutron's IDL.

It takes the place of the IDL's session, so nothing that Neutron's OVN client
writes can leave the process. It does only what that client needs.
"""

from __future__ import annotations

import collections
import copy
from typing import Any, Dict, Iterable, Tuple
import uuid as uuids

from ovs import jsonrpc
from ovs.db import idl
from ovsdbapp.backend.ovs_idl import connection

Json = Dict[str, Any]
# A row has its table, its UUID and its columns, as the protocol spells them.
Row = Tuple[str, str, Json]

NOWHERE = 'unix:/dev/null/nowhere'
_DEFAULTS = {'string': '', 'integer': 0, 'real': 0, 'boolean': False}


class Database(connection.Connection):
    """To ovsdbapp, this is a connection. It commits in the same thread."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        helper = self.schema_helper()
        helper.register_all()
        super().__init__(connection.OvsdbIdl(NOWHERE, helper), timeout=60)
        self.idl._session = self._session = _Session(self)
        self.rows: dict[str, Row] = {}
        self._updates: Json = collections.defaultdict(dict)

    def schema_helper(self) -> Any:
        """Return a new helper, since each can be used only once."""
        return idl.SchemaHelper(schema_json=copy.deepcopy(self.schema))

    def start(self) -> None:
        while not self.idl.has_ever_connected():
            self.idl.run()

    def queue_txn(self, txn: Any, timeout: float | None = None) -> None:
        txn.results.put(txn.do_commit())

    def put(self, rows: Iterable[Row]) -> None:
        """Add the rows. One whose name is taken replaces those columns."""
        names = {(t, str(c.get('name'))): u for t, u, c in self.rows.values()}
        for table, uuid, columns in rows:
            if 'name' in columns:
                uuid = names.get((table, columns['name']), uuid)
            self._write(table, uuid, columns)
        self._notify()
        self.idl.run()

    def clear(self) -> None:
        for uuid in list(self.rows):
            self._delete(uuid)
        self._notify()
        self.idl.run()

    def transact(self, operations: list[Json]) -> list[Json]:
        named = {
            each['uuid-name']: str(uuids.uuid4())
            for each in operations
            if 'uuid-name' in each
        }
        results = [self._run(_resolved(o, named), named) for o in operations]
        self._notify()
        return results

    def _run(self, operation: Json, named: dict[str, str]) -> Json:
        kind = operation['op']
        if kind == 'insert':
            uuid = operation.get('uuid') or named[operation['uuid-name']]
            self._write(operation['table'], uuid, operation['row'])
            return {'uuid': ['uuid', uuid]}
        if kind not in ('update', 'mutate', 'delete'):
            return {}  # Nobody else writes here, so each `wait` holds.
        ((_, _, (_, uuid)),) = operation['where']
        if kind == 'delete':
            self._delete(uuid)
        elif kind == 'update':
            self._write(operation['table'], uuid, operation['row'])
        for column, how, value in operation.get('mutations', ()):
            table, _, columns = self.rows[uuid]
            changed = _mutated(columns[column], how, value)
            self._write(table, uuid, {column: changed})
        return {'count': 1}

    def _write(self, table: str, uuid: str, columns: Json) -> None:
        """Add or update the row, and note that for the IDL."""
        if uuid in self.rows:
            self.rows[uuid][2].update(columns)
            # To the IDL, any value of "old" says that this is an update.
            change = {'old': columns, 'new': {}}
        else:
            columns = {**self._empty(table), **columns}
            self.rows[uuid] = table, uuid, columns
            change = {'new': {}}
        self._updates[table].setdefault(uuid, change)['new'].update(columns)

    def _delete(self, uuid: str) -> None:
        table, _, columns = self.rows.pop(uuid)
        self._updates[table][uuid] = {'old': columns}

    def _empty(self, table: str) -> Json:
        columns = self.schema['tables'][table]['columns']
        return {name: _default(c['type']) for name, c in columns.items()}

    def _notify(self) -> None:
        updates, self._updates = self._updates, collections.defaultdict(dict)
        self._session.notify(dict(updates))


class _Session:
    """This has the methods that the IDL calls on its JSON-RPC session."""

    def __init__(self, database: Database) -> None:
        self._database, self.reconnect, self.rpc = database, self, self
        self._inbox: collections.deque[Any] = collections.deque()
        self._monitor_id = None

    def send(self, request: Any) -> int:
        answer, params = jsonrpc.Message.create_reply, request.params
        result: object
        if request.method == 'transact':
            result = self._database.transact(params[1:])
        elif request.method == 'monitor':
            self._monitor_id, result = params[1], {}
        else:  # The IDL then falls back to the oldest form of the protocol.
            answer, result = jsonrpc.Message.create_error, 'unknown method'
        self._inbox.append(answer(result, request.id))
        return 0

    def notify(self, updates: Json) -> None:
        params = [self._monitor_id, updates]
        self._inbox.append(jsonrpc.Message.create_notify('update', params))

    def recv(self) -> Any:
        return self._inbox.popleft() if self._inbox else None

    def is_connected(self) -> bool:
        return True

    def get_seqno(self) -> int:
        return 1

    def get_name(self) -> str:
        return NOWHERE

    def _ignore(self, *arguments: object) -> None:
        pass

    run = wait = recv_wait = reset_backoff = set_probe_interval = _ignore


def _default(kind: Any) -> Any:
    if isinstance(kind, str):
        return _DEFAULTS[kind]
    if kind.get('min', 1) == 1 and kind.get('max', 1) == 1:
        key = kind['key']
        return _DEFAULTS.get(key if isinstance(key, str) else key['type'])
    return ['map' if 'value' in kind else 'set', []]


def _resolved(value: Any, named: dict[str, str]) -> Any:
    """Return the value with a real UUID for each named one."""
    if isinstance(value, dict):
        return {key: _resolved(each, named) for key, each in value.items()}
    if not isinstance(value, (list, tuple)):
        return value
    if len(value) == 2 and value[0] == 'named-uuid' and value[1] in named:
        return ['uuid', named[value[1]]]
    return [_resolved(each, named) for each in value]


def _members(value: Any) -> list[Any]:
    is_many = isinstance(value, list) and value[0] in ('set', 'map')
    return value[1] if is_many else [value]


def _mutated(old: Any, how: str, value: Any) -> list[Any]:
    has, given = _members(old), _members(value)
    if isinstance(old, list) and old[0] == 'map':
        if how == 'insert':
            return ['map', list(map(list, dict(given + has).items()))]
        return ['map', [p for p in has if not (p in given or p[0] in given)]]
    if how == 'insert':
        return ['set', has + [each for each in given if each not in has]]
    return ['set', [each for each in has if each not in given]]
