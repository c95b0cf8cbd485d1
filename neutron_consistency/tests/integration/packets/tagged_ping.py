"""Send one ping with a VLAN tag, by hand, since the kernel may lack 802.1Q.

It runs in a guest, and exits with 0 if the reply comes.
"""

import socket
import struct
import sys
import time

_EVERY_PROTOCOL, _VLAN, _IPV4 = 3, 0x8100, 0x800


def _summed(data, at):
    checksum = -int.from_bytes(data, 'big') % 0xFFFF
    return data[:at] + struct.pack('!H', checksum) + data[at + 2 :]


def main(vlan, source, target, target_mac):
    ends = socket.inet_aton(source), socket.inet_aton(target)
    header = struct.pack('!BBHIBBH4s4s', 0x45, 0, 28, 0, 64, 1, 0, *ends)
    echo = struct.pack('!BBHHH', 8, 0, 0, 1, 1)
    wire = socket.socket(
        socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_EVERY_PROTOCOL)
    )
    wire.bind(('eth0', 0))
    wire.settimeout(2)
    wire.send(
        bytes.fromhex(target_mac.replace(':', ''))
        + wire.getsockname()[4]
        + struct.pack('!HHH', _VLAN, int(vlan), _IPV4)
        + _summed(header, 10)
        + _summed(echo, 2)
    )
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        if ends[1] + ends[0] + b'\0\0' in wire.recv(2000):
            return 0
    return 1


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
