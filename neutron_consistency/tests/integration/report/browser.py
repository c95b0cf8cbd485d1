"""Headless Chromium, driven by its DevTools protocol over two pipes."""

import base64
import itertools
import json
import os
import select
import signal
import subprocess

from neutron_consistency.tests.servers import process

_FLAGS = (
    '--headless',
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-lcd-text',
    '--hide-scrollbars',
    '--host-resolver-rules=MAP * ~NOTFOUND',
    '--remote-debugging-pipe',
)
# Chromium reads commands from descriptor 3, and answers on 4.
_WITH_PIPES = 'exec "$@" 3<&0 4>&1 </dev/null >&2'
_PATIENCE = 180


class Browser(process.Server):
    """One tab. `events` has all that it reported since open()."""

    def start(self):
        flags = [*_FLAGS, f'--user-data-dir={self.dir}/profile']
        if os.geteuid() == 0:  # it refuses to start otherwise
            flags.append('--no-sandbox')
        self._log = self.dir / 'chromium.log'
        with open(self._log, 'w') as log:
            self._child = subprocess.Popen(
                ['sh', '-c', _WITH_PIPES, 'sh', process.program('chromium')]
                + [*flags, 'about:blank'],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=process.environment(),
                start_new_session=True,
            )
        self.addCleanup(self._child.communicate)
        self.addCleanup(os.killpg, self._child.pid, signal.SIGKILL)
        self._ids, self._unread = itertools.count(1), b''
        self._tab, self.events = {}, []
        tab = self.call('Target.createTarget', url='about:blank')
        self._tab = self.call('Target.attachToTarget', flatten=True, **tab)
        for domain in ('Page', 'Network', 'Log'):
            self.call(f'{domain}.enable')

    def call(self, method, **params):
        id = next(self._ids)
        message = {'id': id, 'method': method, 'params': params, **self._tab}
        self._child.stdin.write(json.dumps(message).encode() + b'\0')
        while (answer := self._receive()).get('id') != id:
            pass
        if 'error' in answer:
            raise RuntimeError(f'{method}: {answer["error"]}')
        return answer['result']

    def _receive(self):
        while b'\0' not in self._unread:
            ready, _, _ = select.select(
                [self._child.stdout], [], [], _PATIENCE
            )
            data = ready and self._child.stdout.read(1 << 20)
            if not data:
                raise RuntimeError(
                    f'Chromium: {self._log.read_text()[-2000:]}'
                )
            self._unread += data
        data, _, self._unread = self._unread.partition(b'\0')
        message = json.loads(data)
        if 'method' in message:
            self.events.append(message)
        return message

    def reported(self, method):
        return [e['params'] for e in self.events if e['method'] == method]

    def open(self, path, width=1100, media='screen'):
        self.call(
            'Emulation.setDeviceMetricsOverride',
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call('Emulation.setEmulatedMedia', media=media)
        self.events.clear()
        self.call('Page.navigate', url=path.as_uri())
        while not self.reported('Page.loadEventFired'):
            self._receive()

    def evaluate(self, expression):
        answer = self.call(
            'Runtime.evaluate', expression=expression, returnByValue=True
        )
        if 'exceptionDetails' in answer:
            raise RuntimeError(answer['exceptionDetails'])
        return answer['result'].get('value')

    def each(self, selector, expression):
        """The expression's value for each element, which it calls e."""
        found = f'document.querySelectorAll({json.dumps(selector)})'
        return self.evaluate(f'[...{found}].map(e => {expression})')

    def screenshot(self, height, top=0):
        width = self.evaluate('innerWidth')
        clip = {'x': 0, 'y': top, 'width': width, 'height': height, 'scale': 1}
        answer = self.call(
            'Page.captureScreenshot', clip=clip, captureBeyondViewport=True
        )
        return base64.b64decode(answer['data'])

    def pdf(self):
        return base64.b64decode(self.call('Page.printToPDF')['data'])
