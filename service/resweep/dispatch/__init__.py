"""Lease sweeps, send their jobs to workers, store the results, and decide what follows."""
