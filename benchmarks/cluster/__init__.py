"""Faults, and many workers."""
