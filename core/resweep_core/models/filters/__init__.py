"""Particle and ensemble Kalman filters, and the reservoirs that forecast for them."""
