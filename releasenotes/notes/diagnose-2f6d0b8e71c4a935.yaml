---
features:
  - |
    ``neutron-consistency diagnose`` says why a floating IP or a port does not
    answer. It follows a packet, with agents or with OVN, and ends with the
    first broken step and its fix. It only reads.
