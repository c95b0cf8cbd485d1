"""Runs openstack commands from stdin, one JSON list a line, in one process.

It runs in the client's environment, and so imports nothing of ours.
"""

import io
import json
import logging
import sys

from openstackclient import shell


def main():
    for line in sys.stdin:
        out, err = io.StringIO(), io.StringIO()
        logging.getLogger().handlers.clear()
        sys.stdout, sys.stderr = out, err
        try:
            code = shell.main(json.loads(line))
        except SystemExit as error:
            code = error.code
        print(
            json.dumps([code, out.getvalue(), err.getvalue()]),
            file=sys.__stdout__,
            flush=True,
        )


if __name__ == '__main__':
    main()
