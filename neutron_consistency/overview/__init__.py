"""The whole cloud at one look: summary, report and doctor. It only reads."""
