"""manage.py SERVICE CONFIG COMMAND...: run SERVICE-manage for each command.

The commands share one import, which takes longer than most of them.
"""

import importlib
import os
import shlex
import sys


def main(service, config, *commands):
    manage = importlib.import_module(f'{service}.cmd.manage')
    program = [f'{service}-manage', f'--config-file={config}']
    for command in commands:
        child = os.fork()
        if not child:
            sys.argv = program + shlex.split(command)
            sys.exit(manage.main())
        _, status = os.waitpid(child, 0)
        if status:
            sys.exit(f'{service}-manage {command} failed')


if __name__ == '__main__':
    main(*sys.argv[1:])
