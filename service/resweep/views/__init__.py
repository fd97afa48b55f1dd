"""The analysis behind each chart, written once for the dashboard and for `resweep plot`."""
