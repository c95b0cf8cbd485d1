"""Public words. They are printed and stored, so none may ever change."""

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
NOT_APPLICABLE = 'not-applicable'  # stored as SKIPPED

# What became of a finding in a repair pass; FAILED and PENDING too.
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

# The check whose findings come first, wherever they are shown.
MOST_URGENT = 'ovn-unfiltered'

# What a finding concerns.
RESOURCE = ('resource_type', 'resource_id')
# Where a finding is. Each is null where it does not apply.
PLACE = ('project_id', 'network_id', 'subnet_id', 'port_id', 'ip_address')

# How the global ids of our requests to Neutron begin.
OUR_REQUEST = 'req-c0515ec7'
