"""A library's error may quote a URL, and a URL may hold a password."""

from __future__ import annotations

import re

from neutron_consistency import text

_USER_IN_URL = re.compile(r'(?<=://)[^/\s]*@')


def shareable(words: str) -> str:
    """Printable, and fit to be attached to a ticket."""
    return text.printable(_USER_IN_URL.sub('***@', words))
