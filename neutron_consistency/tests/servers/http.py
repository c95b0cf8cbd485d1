"""A JSON client that reports errors instead of raising them."""

import collections
from http import client
import json
import urllib.error
import urllib.request

Response = collections.namedtuple('Response', 'status body headers')
CUT_OFF = 0  # the status of a request whose connection broke

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(method, url, body=None, headers=None, timeout=300):
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
    headers = {'Content-Type': 'application/json', **(headers or {})}
    message = urllib.request.Request(url, body, headers, method=method)
    try:
        try:
            answer = _OPENER.open(message, timeout=timeout)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            text = answer.read().decode()
    except (OSError, client.HTTPException) as error:
        return Response(CUT_OFF, str(error), {})
    content = json.loads(text) if text.startswith('{') else text
    return Response(answer.getcode(), content, answer.headers)
