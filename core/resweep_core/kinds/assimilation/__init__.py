"""The `assimilation` kind: a filter estimates a hidden state from noisy observations."""
