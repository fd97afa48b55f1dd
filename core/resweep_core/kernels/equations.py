"""The integer codes of the built-in systems' equations, for kernels."""

LORENZ63, LORENZ96, ROSSLER, MACKEY_GLASS = range(4)

MACKEY_GLASS_DELAY = 17.0
