"""These guard the requests for ports."""
