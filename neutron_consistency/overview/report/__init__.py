"""The HTML report. `content` gathers it, and `page` renders it."""
