"""Generators of benchmark data."""
