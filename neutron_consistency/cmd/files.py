"""This module writes a file so that no reader sees half of it."""

from __future__ import annotations

import os
import tempfile

from neutron_consistency.common import exceptions


def replace(path: str, content: str, mode: int | None = None) -> None:
    """Write the file. Without a mode, the umask decides who may read it."""
    target = os.path.realpath(path)
    try:
        if os.path.exists(target) and not os.path.isfile(target):
            raise OSError(0, 'it is not a plain file')
        with tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as tmp:
            draft = os.path.join(tmp, 'draft')
            with open(draft, 'w', encoding='utf-8') as file:
                file.write(content)
            if mode:
                os.chmod(draft, mode)
            os.replace(draft, target)
    except OSError as error:
        raise exceptions.ConsistencyError(
            f'Cannot write {path}: {error.strerror}.'
        ) from error
