"""Our own tables, named consistency_*."""
