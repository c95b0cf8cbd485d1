"""Answers to an operator's questions. They only read."""
