"""The numbers by which kernels know the equations of the built-in systems."""

LORENZ63, LORENZ96, ROSSLER, MACKEY_GLASS = range(4)

MACKEY_GLASS_DELAY = 17.0
