"""The summary and the HTML report. They only read."""
