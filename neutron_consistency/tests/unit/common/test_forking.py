import os

import testtools

from neutron_consistency.common import forking


class ForkTest(testtools.TestCase):
    def fork(self, work):
        child = forking.Fork(work, is_quiet=True)
        for end in child.wait, child.kill, child.stdin.close:
            self.addCleanup(end)
        self.addCleanup(child.stdout.close)
        return child

    def test_it_answers_until_its_input_ends(self):
        def shout():
            for line in os.fdopen(0):
                os.write(1, line.upper().encode())

        child = self.fork(shout)
        print('word', file=child.stdin, flush=True)
        self.assertEqual('WORD\n', child.stdout.readline())
        child.stdin.close()
        self.assertEqual(0, child.wait())

    def test_a_long_answer_that_nobody_reads_ends_it(self):
        child = self.fork(lambda: os.fdopen(1, 'w').write('x' * 2**20))
        child.stdout.close()
        child.join(30)
        self.assertEqual(1, child.exitcode)

    def test_it_keeps_no_connection_of_its_parent(self):
        theirs, ours = os.pipe()
        self.addCleanup(os.close, theirs)
        child = self.fork(lambda: os.write(1, b'ready\n') and os.read(0, 1))
        child.stdout.readline()
        os.close(ours)
        os.set_blocking(theirs, False)
        self.assertEqual(b'', os.read(theirs, 1))
