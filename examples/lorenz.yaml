# How long can a model follow Lorenz-63 on its own output? The score is in Lyapunov times.
name: lorenz
experiment:
  kind: forecast
  data: {system: lorenz63, dt: 0.02}
  train_steps: 5000
  free_run: 2500
space: auto
