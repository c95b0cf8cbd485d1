"""The tests' side of the fault driver: files in its server's directory."""

import uuid

from neutron_consistency.tests.servers import process


class Hold:
    """Pauses, in the fault driver, the request for a resource of this name."""

    def __init__(self, directory, stage):
        self._directory, self._tag = directory, uuid.uuid4().hex
        self.name = f'hold-{stage}-{self._tag}'

    def is_holding(self):
        return (self._directory / f'held-{self._tag}').exists()

    def wait(self):
        process.wait_until(self.is_holding, 'the request to reach the driver')

    def release(self):
        (self._directory / f'go-{self._tag}').touch()


class Watch(Hold):
    """The fault driver's calls, whatever the names of their resources."""

    def __init__(self, directory):
        super().__init__(directory, 'any')

    def begin(self, hook, number, action):
        (self._directory / 'calls').write_text('')
        draft = self._directory / 'watch.draft'
        draft.write_text(f'{hook} {number} {action} {self._tag}')
        draft.replace(self._directory / 'watch')

    def end(self):
        (self._directory / 'watch').unlink()
        self.release()

    @property
    def calls(self):
        return (self._directory / 'calls').read_text().split()
