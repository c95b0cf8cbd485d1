"""These words are printed and stored, so none of them may ever change."""

# A finding has one of these repair classes.
SAFE = 'safe'  # The repair may run unattended.
APPROVAL = 'approval'  # An operator must approve the repair.
NONE = 'none'  # There is no repair, but only advice.

# A finding is in one of these states.
NEW = 'new'
CONFIRMED = 'confirmed'  # It was seen twice, a grace period apart.
APPROVED = 'approved'
DISMISSED = 'dismissed'
STATES = (NEW, CONFIRMED, APPROVED, DISMISSED)

# A check's scan ends in one of these ways.
OK = 'ok'
SKIPPED = 'skipped'
DISABLED = 'disabled'
FAILED = 'failed'
NOT_APPLICABLE = 'not-applicable'  # It is stored as SKIPPED.

# A repair pass gives a finding one of these outcomes, or FAILED or PENDING.
REPAIRED = 'repaired'
WOULD_REPAIR = 'would-repair'
WAITING = 'waiting'
NEEDS_APPROVAL = 'needs-approval'
NO_REPAIR = 'no-repair'
BRAKED = 'braked'
CHANGED = 'changed'
GONE = 'gone'

# A journal entry has one of these events, or APPROVED or DISMISSED.
REPAIR = 'repair'
UNDO = 'undo'
LIFTED = 'lifted'

# A journal entry has one of these outcomes, or FAILED.
DONE = 'done'
PENDING = 'pending'

# The findings of this check come first, wherever they are shown.
MOST_URGENT = 'ovn-unfiltered'

# These keys name the resource that a finding is about.
RESOURCE = ('resource_type', 'resource_id')
# These keys say where a finding is. Each is null where it does not apply.
PLACE = ('project_id', 'network_id', 'subnet_id', 'port_id', 'ip_address')

# The global id of each of our requests to Neutron begins with this.
OUR_REQUEST = 'req-c0515ec7'
