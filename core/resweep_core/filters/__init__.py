"""Ensemble filters, and the forecast models that they move."""
