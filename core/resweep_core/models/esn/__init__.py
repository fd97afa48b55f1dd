"""The echo state network (ESN): its settings, weights and training."""
