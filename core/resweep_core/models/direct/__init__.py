"""Direct forecasting: every step ahead has its own readout, shared by all series of a panel."""
