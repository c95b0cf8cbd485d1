"""Tests of the installation. Each gives one answer, and each no a remedy."""
