"""This package makes the summary and the HTML report. It only reads."""
