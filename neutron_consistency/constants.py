"""Public words. They are printed and stored, so none may ever change."""

IPAM_LEAKED_ADDRESS = 'ipam-leaked-address'
IPAM_UNRESERVED_ADDRESS = 'ipam-unreserved-address'
IPAM_ORPHAN_SUBNET = 'ipam-orphan-subnet'
IPAM_MISSING_SUBNET = 'ipam-missing-subnet'
SEGMENT_LEAKED_ID = 'segment-leaked-id'
SEGMENT_UNRESERVED_ID = 'segment-unreserved-id'
SEGMENT_UNUSED_DYNAMIC = 'segment-unused-dynamic'
DHCP_STRANDED_PORT = 'dhcp-stranded-port'
DHCP_SURPLUS_PORT = 'dhcp-surplus-port'
DHCP_MISSING_PORT = 'dhcp-missing-port'
PORT_MISSING_ROUTER = 'port-missing-router'
PORT_MISSING_FLOATINGIP = 'port-missing-floatingip'
PORT_MISSING_AGENT = 'port-missing-agent'
BINDING_STALE_INACTIVE = 'binding-stale-inactive'
BINDING_ORPHAN_LEVEL = 'binding-orphan-level'
BINDING_MISSING = 'binding-missing'
PORT_DELETED_SERVER = 'port-deleted-server'
PORT_UNKNOWN_SERVER = 'port-unknown-server'
PORT_ABANDONED_CREATE = 'port-abandoned-create'
PORT_RESCHEDULED = 'port-rescheduled'

# A finding's repair class.
SAFE = 'safe'  # may run unattended
APPROVAL = 'approval'  # only on an operator's word
NONE = 'none'  # reported, with advice

# A finding's state.
NEW = 'new'
CONFIRMED = 'confirmed'  # seen twice, a grace period apart
APPROVED = 'approved'
DISMISSED = 'dismissed'
STATES = (NEW, CONFIRMED, APPROVED, DISMISSED)

# How a check's scan ended.
OK = 'ok'
SKIPPED = 'skipped'
DISABLED = 'disabled'
FAILED = 'failed'

# What became of a finding in a repair pass; FAILED is one too.
REPAIRED = 'repaired'
WOULD_REPAIR = 'would-repair'
WAITING = 'waiting'
NEEDS_APPROVAL = 'needs-approval'
NO_REPAIR = 'no-repair'
BRAKED = 'braked'
CHANGED = 'changed'
GONE = 'gone'

# A journal entry's event; APPROVED and DISMISSED are events too.
REPAIR = 'repair'
UNDO = 'undo'
LIFTED = 'lifted'

# A journal entry's outcome; FAILED is one too.
DONE = 'done'
PENDING = 'pending'

# Where a finding is. Each is null where it does not apply.
PLACE = ('project_id', 'network_id', 'subnet_id', 'port_id', 'ip_address')
