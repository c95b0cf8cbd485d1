"""This package has the SQL on our own tables, which are consistency_*."""
