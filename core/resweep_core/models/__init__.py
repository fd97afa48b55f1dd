"""Reservoirs, readouts and filters, which learn from arrays, and their model files."""
