"""Metrics, baselines, significance tests, capacities and measures of chaos."""
