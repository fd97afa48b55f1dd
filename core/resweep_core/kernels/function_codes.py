"""The numbers by which kernels know the built-in activations and features."""

IDENTITY, TANH, RELU, SIGMOID, SIN, SQUARE = range(6)
