"""The integer codes of the built-in activations and features, for kernels."""

IDENTITY, TANH, RELU, SIGMOID, SIN, SQUARE = range(6)
