"""Forecasting and classifying series."""
