"""Fitting the linear readout: FORCE and ridge."""
