"""A classifier of whole series: a bank of dilated rings, pooling, and a ridge readout."""
