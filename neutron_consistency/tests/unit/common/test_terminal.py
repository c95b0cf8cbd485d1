import testtools

from neutron_consistency.common import terminal

ID = 'f07dbc2e-1111-4222-8333-444455556666'
ADDRESS = '2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff/128'


class FitTest(testtools.TestCase):
    def test_prose_wraps_and_keeps_its_indent(self):
        lines = terminal.fit(30, '  one two three four five six seven', 4)
        self.assertEqual(
            ['      one two three four five', '      six seven'], lines
        )

    def test_no_id_or_address_is_broken_at_any_width(self):
        prose = f'Port {ID} has {ADDRESS}, in {"x" * 90}={ID},ip={ADDRESS}.'
        for columns in range(20, 120):
            shown = terminal.paragraph(columns, 'Heading', prose)
            self.assertEqual((2, 2), (shown.count(ID), shown.count(ADDRESS)))
            if columns >= 50:
                widest = max(map(len, shown.splitlines()))
                self.assertLessEqual(widest, columns)

    def test_a_long_name_is_cut_and_nothing_is_lost(self):
        for name in ('n' * 255, 'a' * 255):
            lines = terminal.fit(80, name, 4)
            self.assertLessEqual(max(map(len, lines)), 80)
            self.assertEqual(name, ''.join(map(str.strip, lines)))

    def test_a_wide_character_takes_two_cells(self):
        lines = terminal.fit(40, '网' * 30)
        self.assertEqual(['网' * 20, '网' * 10], lines)

    def test_a_command_is_known_by_its_type_alone(self):
        words = f'openstack port delete {ID} {ID}'
        self.assertEqual(3, len(terminal.fit(40, words)))
        command = terminal.ShellCommand(words)
        self.assertEqual([f'  {words}'], terminal.fit(40, command))

    def test_every_kind_of_line_is_escaped(self):
        evil = '\x1b[2J\n\0'
        shown = terminal.paragraph(
            80,
            evil,
            terminal.ShellCommand(evil),
            terminal.Labelled(evil, evil),
        )
        self.assertEqual(4, shown.count(r'\x1b[2J\n\x00'))

    def test_a_value_wraps_beside_its_label(self):
        first, second = terminal.facts({'Port': 'word ' * 11, 'Network': 'n'})
        self.assertEqual(
            ['Port:    ' + 'word ' * 7 + 'word', '         word word word'],
            terminal.fit(50, first),
        )
        self.assertEqual(['Network: n'], terminal.fit(50, second))

    def test_a_value_goes_below_a_label_that_leaves_no_room(self):
        line = terminal.Labelled('Floating IP:  ', ID)
        self.assertEqual(['Floating IP:', f'    {ID}'], terminal.fit(44, line))

    def test_quoted_commands_get_their_own_lines(self):
        prose = 'Run "a b", then "a b c". It helps.'
        lines = terminal.split_at(prose, ['a b', 'a b c', 'absent'])
        self.assertEqual(['Run', 'a b', 'then', 'a b c', 'It helps.'], lines)
        self.assertEqual(
            ['a b', 'a b c'],
            [x for x in lines if isinstance(x, terminal.ShellCommand)],
        )
