"""Particle filters and ensemble Kalman filters."""
