"""Prevention, inside the request. No guard needs a table of ours."""
