"""Datasets of one or more series, their splits, and generated benchmark data."""
